//! Figures as SVG.

mod attacks;
mod axis;
mod curves;
mod draw;
mod labels;
mod logs;
mod table;

use std::path::Path;

use crate::{Result, files};
pub use attacks::Sweep;
pub use curves::{Across, curve_of, learning_curve};
pub(crate) use labels::differing_settings;
pub use logs::{Logs, compare_runs};
pub(crate) use table::inert;

/// Panels in a grid, with one legend below them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Figure {
    /// Curves of the same label have the same colour in all of them.
    pub panels: Vec<Panel>,
}

/// One pair of axes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Panel {
    /// Stands above it.
    pub title: String,
    /// The horizontal axis.
    pub x: Axis,
    /// The vertical axis.
    pub y: Axis,
    /// What is drawn.
    pub curves: Vec<Curve>,
}

/// An axis, whose range follows the data.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Axis {
    /// What it measures.
    pub label: String,
    /// A logarithmic axis leaves out values that are not positive.
    pub log: bool,
}

/// A line, with or without a band.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Curve {
    /// Its name in the legend.
    pub label: String,
    /// (x, y)
    pub points: Vec<(f64, f64)>,
    /// The band's lower and upper edge at each point, or nothing.
    pub band: Vec<[f64; 2]>,
}

impl Axis {
    /// A linear axis.
    pub fn linear(label: &str) -> Self {
        Self { label: label.to_owned(), log: false }
    }

    /// A logarithmic axis.
    pub fn log(label: &str) -> Self {
        Self { label: label.to_owned(), log: true }
    }
}

impl Figure {
    /// Writes the figure to a `.svg` file.
    pub fn save(&self, path: &Path) -> Result<()> {
        files::write_output(path, "svg", self.to_svg()?.as_bytes())
    }
}

/// Text without the characters that XML cannot hold.
pub(crate) fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || c == '\u{fffe}' || c == '\u{ffff}', " ")
}
