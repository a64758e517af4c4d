//! Running the command, and small tasks to run it on.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use proptest::test_runner::{Config, RngSeed};
use sbeed::candle::Device;
use sbeed::envs::{self, Actions, Env, Rng, Spec, Step};
use sbeed::{Overrides, Settings, Solver, Task};

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// Settings under which an iteration of 64 steps takes about a millisecond.
pub const TINY: &str = "--set batch.envs=4 --set batch.horizon=16 --set dual.features=16 --set network.hidden=[8] \
    --set dual.hidden=[8] --set solver.rounds=2 --set eval.episodes=2";

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}

/// The task's preset, with assignments that are separated by spaces.
pub fn settings(task: &Task, assignments: &str) -> Settings {
    assignments
        .split_whitespace()
        .try_fold(Overrides::new(), Overrides::assign)
        .unwrap()
        .for_task(task)
        .unwrap()
}

pub fn trained(task: &Task, assignments: &str) -> Solver {
    let train = || {
        let mut solver = Solver::new(task, &settings(task, assignments), &Device::Cpu)?;
        while solver.steps() < solver.settings().steps {
            solver.iterate()?;
        }
        Ok(solver)
    };
    sbeed::with_threads(1, train).unwrap()
}

/// A task of one number, from a function of the age, the action and the generator to the
/// next observation and the step.
pub fn toy(
    actions: Actions,
    time_limit: usize,
    rule: fn(usize, &[f64], &mut Rng) -> (f64, Step),
) -> Task {
    struct Toy(Spec, fn(usize, &[f64], &mut Rng) -> (f64, Step), usize, f64);

    impl Env for Toy {
        fn spec(&self) -> Spec {
            self.0.clone()
        }

        fn reset(&mut self, _: &mut Rng) -> envs::Result<()> {
            (self.2, self.3) = (0, 0.0);
            Ok(())
        }

        fn step(&mut self, action: &[f64], rng: &mut Rng) -> envs::Result<Step> {
            self.2 += 1;
            let (observation, step) = self.1(self.2, action, rng);
            self.3 = observation;
            Ok(step)
        }

        fn observe(&self, out: &mut Vec<f64>) {
            out.push(self.3);
        }
    }
    let spec = Spec { observations: 1, actions, time_limit };
    Task::custom("toy", move || Toy(spec.clone(), rule, 0, 0.0)).unwrap()
}

/// Where pip has put tests/requirements.txt, and the tests' own modules.
fn python_path() -> &'static str {
    static PATH: OnceLock<String> = OnceLock::new();
    PATH.get_or_init(|| {
        let requirements = Path::new(ROOT).join("tests/requirements.txt");
        let hash = crc32c::crc32c(&fs::read(&requirements).unwrap());
        let packages = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("python-{hash:08x}"));
        if !packages.exists() {
            let staging = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
            let mut pip = Command::new("python3");
            let output = pip
                .args(["-m", "pip", "install", "-r"])
                .arg(requirements)
                .arg("--target")
                .arg(staging.path())
                .output()
                .unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            // Another test process may have been first.
            let _ = fs::rename(staging.path(), &packages);
        }
        format!("{}:{ROOT}/tests/python", packages.display())
    })
}

/// An empty folder to give commands in.
pub struct Desk {
    folder: tempfile::TempDir,
    pub variables: Vec<(&'static str, String)>,
}

impl Desk {
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), variables: vec![] }
    }

    pub fn with_python() -> Self {
        Self {
            variables: vec![
                ("PYTHONPATH", python_path().to_owned()),
                ("SBEED_PYTHON", "python3".to_owned()),
            ],
            ..Self::new()
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    /// Every file with its content.
    pub fn contents(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let entries =
            walkdir::WalkDir::new(self.folder.path()).min_depth(1).sort_by_file_name().into_iter();
        entries
            .map(|entry| entry.unwrap().into_path())
            .map(|path| (path.clone(), fs::read(path).unwrap_or_default()))
            .collect()
    }

    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.folder.path())
            .envs(self.variables.iter().cloned())
            .env("PYTHONDONTWRITEBYTECODE", "1");
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Starts `sbeed` with arguments as a shell would split them.
    pub fn start(&self, arguments: &str) -> Child {
        self.program(env!("CARGO_BIN_EXE_sbeed"))
            .args(shlex::split(arguments).unwrap())
            .spawn()
            .unwrap()
    }

    /// Returns standard output.
    pub fn run(&self, arguments: &str) -> String {
        expect(self.start(arguments).wait_with_output().unwrap(), 0, arguments).0
    }

    /// Expects this exit status, and these words on standard error, which it returns.
    pub fn fails(&self, arguments: &str, status: i32, words: &[&str]) -> String {
        let message =
            expect(self.start(arguments).wait_with_output().unwrap(), status, arguments).1;
        assert!(
            words.iter().all(|word| message.contains(word)),
            "{arguments}: {words:?} are not all in:\n{message}"
        );
        message
    }

    pub fn python(&self, script: &str) -> String {
        expect(self.program("python3").args(["-c", script]).output().unwrap(), 0, script).0
    }

    pub fn mean_return(&self, run: &str) -> f64 {
        serde_json::from_str::<serde_json::Value>(&self.run(&format!("eval {run} --json"))).unwrap()
            ["mean"]
            .as_f64()
            .unwrap()
    }

    /// A run's policy, and its metrics without the columns that depend on the clock.
    pub fn outcome(&self, run: &str) -> (Vec<u8>, Vec<Vec<String>>) {
        let text = self.read(&format!("{run}/metrics.csv"));
        let names: Vec<&str> = text.lines().next().unwrap().split(',').collect();
        let steady =
            |(name, _): &(&&str, &str)| **name != "seconds" && !name.ends_with("_per_second");
        let row = |line: &str| {
            names
                .iter()
                .zip(line.split(','))
                .filter(steady)
                .map(|(_, cell)| cell.to_owned())
                .collect()
        };
        (self.bytes(&format!("{run}/policy.safetensors")), text.lines().map(row).collect())
    }

    /// The lines of a file that another process may be writing.
    pub fn lines(&self, name: &str) -> usize {
        fs::read_to_string(self.path(name)).map_or(0, |text| text.matches('\n').count())
    }
}

pub fn expect(output: Output, status: i32, what: &str) -> (String, String) {
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert_eq!(output.status.code(), Some(status), "{what}\n{stdout}\n{stderr}");
    (stdout, stderr)
}

pub fn wait_until(mut done: impl FnMut() -> bool) {
    let started = Instant::now();
    while !done() {
        assert!(started.elapsed() < Duration::from_secs(120), "waited in vain");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// All text of a well-formed SVG.
pub fn svg_text(svg: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(svg).unwrap();
    document
        .descendants()
        .filter(|node| node.has_tag_name("text"))
        .map(|node| node.text().unwrap_or_default().trim().to_owned())
        .collect()
}
