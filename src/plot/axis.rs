//! An axis for plotters that is linear or logarithmic, with short tick labels.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;

const MOST_TICKS: usize = 7;

#[derive(Clone)]
pub(super) struct Scale {
    /// In decades, if the axis is logarithmic.
    range: Range<f64>,
    log: bool,
}

impl Scale {
    /// Covers the values, with `margin` as a share of their span on either side.
    pub fn covering(values: impl Iterator<Item = f64>, log: bool, margin: f64) -> Self {
        let placed = values.map(|x| if log { x.log10() } else { x }).filter(|x| x.is_finite());
        let (low, high) = placed
            .fold(None, |span, x| {
                Some(span.map_or((x, x), |(low, high): (f64, f64)| (low.min(x), high.max(x))))
            })
            .unwrap_or((0.0, 1.0));
        let (low, high, size) =
            (low.max(-1e300), high.min(1e300), low.abs().max(high.abs()).min(1e300));
        let margin = if high - low > 1e-5 * size {
            margin * (high - low)
        } else {
            0.1 * if size > 0.0 { size } else { 1.0 }
        };
        Self { range: low - margin..high + margin, log }
    }

    pub fn shows(&self, value: f64) -> bool {
        value.is_finite() && (!self.log || value > 0.0)
    }

    fn value_at(&self, place: f64) -> f64 {
        if self.log { 10f64.powf(place) } else { place }
    }
}

impl Ranged for Scale {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, pixels: (i32, i32)) -> i32 {
        let place = if self.log { value.max(f64::MIN_POSITIVE).log10() } else { *value };
        RangedCoordf64::from(self.range.clone())
            .map(&place.clamp(self.range.start, self.range.end), pixels)
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let Range { start, end } = self.range;
        if hint.weight().allow_light_points() {
            return vec![];
        }
        if !self.log || end - start < 0.7 {
            return RangedCoordf64::from(self.range()).key_points(MOST_TICKS);
        }
        let stride = ((end - start) / (MOST_TICKS - 1) as f64).ceil() as i32;
        let multiples: &[f64] = if end - start < 2.2 { &[1.0, 2.0, 5.0] } else { &[1.0] };
        let decades =
            (start.floor() as i32..=end.ceil() as i32).filter(|decade| decade % stride == 0);
        let ticks = decades
            .flat_map(|decade| multiples.iter().map(move |multiple| multiple * 10f64.powi(decade)));
        ticks.filter(|tick| (start..=end).contains(&tick.log10())).collect()
    }

    fn range(&self) -> Range<f64> {
        self.value_at(self.range.start)..self.value_at(self.range.end)
    }
}

impl ValueFormatter<f64> for Scale {
    fn format_ext(&self, &value: &f64) -> String {
        let Range { start, end } = self.range();
        let size = if self.log { value } else { start.abs().max(end.abs()) };
        // Rounding to f32 hides the error of adding up tick steps.
        let text = match size {
            _ if !self.log && value.abs() < 1e-9 * size => "0".to_owned(),
            1e6..1e9 => format!("{}M", (value / 1e6) as f32),
            2e4..1e6 => format!("{}k", (value / 1e3) as f32),
            1e-3..2e4 => format!("{}", value as f32),
            _ => format!("{:e}", value as f32),
        };
        text.replace('-', "−")
    }
}
