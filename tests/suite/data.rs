//! Stored episodes, with NumPy on the other side.

use sbeed::Task;
use sbeed::episodes::Episodes;

use crate::support::Desk;

/// Records a file, and lets NumPy write `NAME.npz` after each of these changes to its arrays `d`.
pub fn rewritten(changes: &[(&str, &str)]) -> Desk {
    let desk = Desk::with_python();
    desk.run("record Pendulum-v1 --random --episodes 2 --out sound.npz");
    let script = |(name, change): &(&str, &str)| {
        format!(
            "d, save = dict(np.load('sound.npz')), np.savez\n{change}\nsave('{name}.npz', **d)\n"
        )
    };
    desk.python(&format!("import numpy as np\n{}", changes.iter().map(script).collect::<String>()));
    desk
}

#[test]
fn files_as_numpy_writes_them_load_the_same() {
    let changes = [
        ("compressed", "save = np.savez_compressed"),
        ("double", "d = {k: v.astype(float) for k, v in d.items()}"),
        ("fortran", "d = {k: np.asfortranarray(v) for k, v in d.items()}"),
        ("swapped", "d['observations'] = d['observations'].astype('>f4')"),
        ("columns", "d['rewards'], d['actions'] = d['rewards'][:, None], d['actions'][:, 0]"),
        (
            "integers",
            "d['truncations'] = d['truncations'].astype(int); d['extra'] = np.array([{}])",
        ),
    ];
    let (desk, task) = (rewritten(&changes), Task::open("Pendulum-v1").unwrap());
    // NumPy drops the comment that names the task.
    let read = |name: &str| Episodes {
        task: String::new(),
        ..Episodes::read(&desk.path(&format!("{name}.npz")), task.spec()).unwrap()
    };
    assert_eq!(read("sound").rewards.len(), 400);
    changes.iter().for_each(|(name, _)| assert!(read(name) == read("sound"), "{name}"));
}

#[test]
fn a_faulty_file_is_refused_by_name() {
    let faults = [
        ("missing", "del d['rewards']", "the array `rewards` is missing"),
        (
            "unequal",
            "d['actions'] = d['actions'][1:]",
            "`actions` has 399 rows, but `observations` has 400",
        ),
        ("nan", "d['next_observations'][17, 2] = np.nan", "`next_observations` has NaN in row 17"),
        ("bounds", "d['actions'][5] = 2.5", "`actions` has 2.5 in row 5"),
        ("empty", "d = {k: v[:0] for k, v in d.items()}", "`observations` has no rows"),
        ("flags", "d['terminations'] = d['rewards']", "only true and false"),
        ("text", "d['rewards'] = d['rewards'].astype(str)", "`rewards`: its type"),
    ];
    let desk = rewritten(&faults.map(|(name, change, _)| (name, change)));
    for (name, _, words) in faults {
        desk.fails(
            &format!("train Pendulum-v1 --data {name}.npz"),
            2,
            &[&format!("{name}.npz"), words],
        );
    }
    desk.fails(
        "train Hopper-v5 --data sound.npz",
        2,
        &["`observations` has the shape [400, 3], but this task needs [400, 11]"],
    );
    let mut bytes = desk.bytes("sound.npz");
    bytes[1000] ^= 1;
    desk.write("flipped.npz", &bytes);
    desk.fails("train Pendulum-v1 --data flipped.npz", 2, &["`observations`", "checksum"]);
    desk.write("cut.npz", &bytes[..3000]);
    desk.fails("train Pendulum-v1 --data cut.npz", 2, &["not an .npz file"]);
    desk.fails("record Pendulum-v1 --random --out sound.npz", 2, &["already exists"]);
    assert!(!desk.path("runs").exists());
}

#[test]
fn the_pendulum_is_learned_from_random_episodes_alone() {
    let desk = Desk::new();
    desk.run("record Pendulum-v1 --random --episodes 300 --out random.npz");
    desk.run("train Pendulum-v1 --data random.npz --steps 2M --set network.hidden=[64,64] --set dual.hidden=[64,64] --out a");
    // The episodes themselves earn about −1230.
    assert!(desk.mean_return("a") > -300.0);
}
