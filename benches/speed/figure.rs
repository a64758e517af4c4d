//! Draws the curves that race.py recorded, beside their file.

use std::path::Path;

use sbeed::plot::{Axis, Curve, Figure, Panel};
use sbeed::{Error, Result};

/// Task, cores, contestant, seed, seconds, step and return.
type Row = (String, usize, String, u64, f64, u64, f64);

/// Each contestant's curve is that of the seed whose time is the median.
pub fn draw(path: &Path) -> Result<()> {
    let read = || csv::Reader::from_path(path)?.deserialize().collect::<Result<Vec<Row>, _>>();
    let rows = read().map_err(|cause| Error::Input(format!("{}: {cause}", path.display())))?;
    let curve = |rows: &[Row]| {
        let mut seeds: Vec<&[Row]> = rows.chunk_by(|a, b| a.3 == b.3).collect();
        seeds.sort_by(|a, b| a[a.len() - 1].4.total_cmp(&b[b.len() - 1].4));
        let points = seeds[seeds.len() / 2].iter().map(|row| (row.4, row.6)).collect();
        Curve { label: rows[0].2.clone(), points, band: vec![] }
    };
    let panel = |rows: &[Row]| Panel {
        title: format!(
            "{}, {} {}",
            rows[0].0,
            rows[0].1,
            if rows[0].1 == 1 { "core" } else { "cores" }
        ),
        x: Axis::linear("seconds"),
        y: Axis::linear("return"),
        curves: rows.chunk_by(|a, b| a.2 == b.2).map(curve).collect(),
    };
    let panels = rows.chunk_by(|a, b| (&a.0, a.1) == (&b.0, b.1)).map(panel).collect();
    Figure { panels }.save(&path.with_extension("svg"))
}
