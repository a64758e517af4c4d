//! Curves that are kept as a table.

use sbeed::RunFolder;
use sbeed::plot::{Across, Figure, Logs};

use crate::support::{Desk, TINY, svg_text};

const TABLE: &str =
    "task,variant,seed,step,return\nA,x,0,10,1\nA,x,0,20,3\nA,x,1,10,2\nA,x,1,20,7\nA,y,0,10,-1\n";

fn figure(desk: &Desk, table: &str, metric: &str, across: Across) -> Figure {
    let mut logs = Logs::of(&[], Some(metric)).unwrap();
    logs.add_table(&desk.path(table)).unwrap();
    logs.figure(&[across]).unwrap()
}

#[test]
fn a_table_gives_the_same_curves_however_it_was_saved() {
    let desk = Desk::new();
    let shuffled = "\u{feff}Return, step ,note,seed,variant,task\r\n7,20,,1,x,A\r\n1,10,,0,\"x\",A\r\n,,,,,\r\n  \r\n\
        -1,1e1,,0,y,A\r\n3.0,20,,0.0,x,A\r\n,30,,0,x,A\r\n2,10,,1, x ,A";
    for text in [TABLE, shuffled] {
        desk.write("t.csv", text);
        let curves = figure(&desk, "t.csv", "return", Across::Steps).panels.remove(0).curves;
        assert_eq!((curves[0].label.as_str(), curves[1].label.as_str()), ("x", "y"));
        assert_eq!(curves[0].points, [(10.0, 1.5), (20.0, 5.0)]);
        assert_eq!(curves[0].band, [[1.0, 2.0], [3.0, 7.0]]);
    }
    desk.run("plot t.csv --variant y --out y.svg");
    let words = svg_text(&desk.read("y.svg"));
    assert!(words.contains(&"y".to_owned()) && !words.contains(&"x".to_owned()));
}

#[test]
fn a_failed_run_in_a_table_keeps_its_last_value() {
    let desk = Desk::new();
    desk.write(
        "t.csv",
        "task,variant,seed,failed,step,return\nA,x,0,0,1,0\nA,x,0,0,9,10\nA,x,1,1,1,-4\n",
    );
    desk.run("plot t.csv --out copy.csv");
    let figure = figure(&desk, "copy.csv", "return", Across::Steps);
    assert_eq!(figure.panels[0].curves[0].points, [(1.0, -2.0), (9.0, 3.0)]);
}

#[test]
fn a_thinned_run_keeps_its_ends_and_only_points_that_it_logged() {
    let desk = Desk::new();
    desk.run(&format!("train Pendulum-v1 --steps 8k {TINY} --out run"));
    desk.run("plot run --metric kl --out kl.csv");
    let logged = RunFolder::open(desk.path("run")).unwrap().metrics().unwrap();
    for (across, column) in [(Across::Steps, "step"), (Across::Iterations, "iteration")] {
        let single = |&(x, y): &(f64, f64)| (x, format!("{y:.6e}"));
        let all: Vec<_> = logged.series(column, "kl").unwrap().iter().map(single).collect();
        let figure = figure(&desk, "kl.csv", "kl", across);
        let kept: Vec<_> = figure.panels[0].curves[0].points.iter().map(single).collect();
        assert_eq!((all.len(), kept.len(), &kept[0], &kept[49]), (125, 50, &all[0], &all[124]));
        assert!(kept.iter().all(|point| all.contains(point)));
    }
    desk.run("plot kl.csv --metric kl --x steps,seconds --out kl.svg");
    let words = svg_text(&desk.read("kl.svg"));
    assert!(
        ["environment steps", "seconds"].iter().all(|word| words.contains(&(*word).to_owned()))
    );

    let before = desk.contents();
    desk.fails("plot run --out run/metrics.csv", 2, &["already exists"]);
    desk.fails("plot run kl.csv --metric kl --out twice.csv", 2, &["is there twice"]);
    assert!(desk.contents() == before);
}

#[test]
fn a_wrong_table_is_refused_by_name() {
    let desk = Desk::new();
    let many: String = (0..1001).map(|variant| format!("A,{variant},0,1,1\n")).collect();
    for (text, options, words) in [
        (TABLE.replace(',', ";"), "", "split at commas, has no `task`"),
        (TABLE.replace("return", "retrun"), "", "did you mean `retrun`"),
        (TABLE.replace("step", "return"), "", "two columns are named `return`"),
        (TABLE.replace(",7", ",\"7,5\""), "", "line 5: `7,5` is not a finite number"),
        (TABLE.replace(",7", ",7,5"), "", "line 5 has 6 cells"),
        (TABLE[..30].to_owned(), "", "no row has a value"),
        (TABLE.replace("A,y", ",y"), "", "line 6 needs a task"),
        (TABLE.replace("x,1", "x,0"), "", "seed 0 of `x` on A needs a `step`"),
        (TABLE.to_owned() + &many, "", "more than 1000 curves"),
        (TABLE.to_owned(), "--x seconds", "without its `seconds`; `--x` chooses"),
        (TABLE.to_owned(), "--variant z", "no curve is named `z`; choose from x, y"),
    ] {
        desk.write("t.csv", text);
        desk.fails(&format!("plot t.csv {options} --out t.svg"), 2, &[words]);
    }
}
