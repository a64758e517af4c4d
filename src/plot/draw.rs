//! Lays a figure out and draws it.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::Scale;
use super::{Figure, Panel, printable};
use crate::{Error, Result};

/// plotters rounds to whole units, so the figure is drawn this much larger than it is shown.
const ZOOM: u32 = 5;
const PANEL: (u32, u32) = (400 * ZOOM, 290 * ZOOM);
const FONT: &str = "Helvetica, Arial, sans-serif";
/// plotters shrinks a font by this factor.
const FONT_SIZE: f64 = 13.0 * 1.24 * ZOOM as f64;
const LEGEND_ROW: u32 = 20 * ZOOM;
const SWATCH: u32 = 22 * ZOOM;
/// A generous width of one character.
const CHARACTER: u32 = 15 * ZOOM / 2;

/// Okabe and Ito's colours, which readers with any common colour blindness tell apart.
const COLOURS: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
    RGBColor(153, 153, 153),
];

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// Beyond eight curves, a ramp from dark blue to gold, whose order shows in its lightness alone.
fn colour(index: usize, count: usize) -> RGBColor {
    if count <= COLOURS.len() {
        return COLOURS[index];
    }
    let blend = |from: f64, to: f64| (from + (to - from) * index as f64 / (count - 1) as f64) as u8;
    RGBColor(blend(0.0, 235.0), blend(34.0, 195.0), blend(110.0, 50.0))
}

impl Figure {
    /// The figure as an SVG document.
    pub fn to_svg(&self) -> Result<String> {
        let mut labels: Vec<&str> = vec![];
        for curve in self.panels.iter().flat_map(|panel| &panel.curves) {
            if !labels.contains(&curve.label.as_str()) {
                labels.push(&curve.label);
            }
        }
        let count = self.panels.len().max(1);
        let columns = if count == 4 { 2 } else { count.min(3) };
        let rows = count.div_ceil(columns);
        let entry = |label: &&str| SWATCH + CHARACTER * (label.chars().count() as u32 + 3);
        let widest = labels.iter().map(entry).max().unwrap_or(1);
        let (width, height) = ((columns as u32 * PANEL.0).max(widest), rows as u32 * PANEL.1);
        let per_row = ((width / widest) as usize).min(labels.len()).max(1);
        let size = (width, height + LEGEND_ROW * labels.len().div_ceil(per_row) as u32 + 6 * ZOOM);

        let mut svg = String::new();
        let draw = |root: Area| -> Drawn {
            root.fill(&WHITE)?;
            let (top, below) = root.split_vertically(height);
            for (panel, area) in self.panels.iter().zip(top.split_evenly((rows, columns))) {
                draw_panel(panel, &area, &labels)?;
            }
            let margin = (width - per_row as u32 * widest) / 2;
            for (index, label) in labels.iter().enumerate().filter(|(_, label)| !label.is_empty()) {
                let x = (margin + (index % per_row) as u32 * widest + CHARACTER) as i32;
                let y = ((index / per_row) as u32 * LEGEND_ROW + LEGEND_ROW / 2) as i32;
                below.draw(&PathElement::new(
                    [(x, y), (x + SWATCH as i32, y)],
                    colour(index, labels.len()).stroke_width(3 * ZOOM),
                ))?;
                let style =
                    TextStyle::from((FONT, FONT_SIZE)).pos(Pos::new(HPos::Left, VPos::Center));
                below.draw(&Text::new(
                    printable(label),
                    (x + (SWATCH + CHARACTER) as i32, y),
                    style,
                ))?;
            }
            root.present()
        };
        draw(SVGBackend::with_string(&mut svg, size).into_drawing_area())
            .map_err(|cause| Error::Failed(format!("cannot draw the figure: {cause}")))?;
        let sized =
            |zoom: u32| format!(r#"<svg width="{}" height="{}""#, size.0 / zoom, size.1 / zoom);
        Ok(svg.replacen(&sized(1), &format!(r#"{} stroke-linejoin="round""#, sized(ZOOM)), 1))
    }
}

fn draw_panel(panel: &Panel, area: &Area, labels: &[&str]) -> Drawn {
    let points = || panel.curves.iter().flat_map(|curve| &curve.points);
    let edges = panel.curves.iter().flat_map(|curve| curve.band.as_flattened()).copied();
    let x = Scale::covering(
        points().map(|point| point.0).chain((!panel.x.log).then_some(0.0)),
        panel.x.log,
        if panel.x.log { 0.03 } else { 0.0 },
    );
    let y = Scale::covering(points().map(|point| point.1).chain(edges), panel.y.log, 0.04);
    let mut chart = ChartBuilder::on(area)
        .caption(printable(&panel.title), (FONT, FONT_SIZE * 1.1))
        .margin(8 * ZOOM)
        .margin_right(18 * ZOOM)
        .x_label_area_size(40 * ZOOM)
        .y_label_area_size(66 * ZOOM)
        .build_cartesian_2d(x.clone(), y.clone())?;
    chart
        .configure_mesh()
        .x_desc(printable(&panel.x.label))
        .y_desc(printable(&panel.y.label))
        .label_style((FONT, FONT_SIZE * 0.9))
        .axis_desc_style((FONT, FONT_SIZE))
        .axis_style(RGBColor(60, 60, 60).stroke_width(ZOOM))
        .bold_line_style(RGBColor(230, 230, 230).stroke_width(ZOOM))
        .set_all_tick_mark_size(3 * ZOOM)
        .draw()?;

    let colour_of = |label: &str| {
        colour(labels.iter().position(|known| *known == label).unwrap_or(0), labels.len())
    };
    for curve in panel.curves.iter().filter(|curve| !curve.band.is_empty()) {
        let edge = |side: usize| {
            curve
                .points
                .iter()
                .zip(&curve.band)
                .map(move |(point, band)| (point.0, band[side]))
                .filter(|point| x.shows(point.0))
        };
        let outline: Vec<_> = edge(0).chain(edge(1).rev()).collect();
        chart.draw_series([Polygon::new(outline, colour_of(&curve.label).mix(0.2))])?;
    }
    for curve in &panel.curves {
        let shown: Vec<_> = curve
            .points
            .iter()
            .copied()
            .filter(|point| x.shows(point.0) && y.shows(point.1))
            .collect();
        let colour = colour_of(&curve.label);
        if shown.len() <= 12 {
            chart.draw_series(
                shown.iter().map(|&point| Circle::new(point, 5 * ZOOM / 2, colour.filled())),
            )?;
        }
        chart.draw_series([PathElement::new(shown, colour.stroke_width(8 * ZOOM / 5))])?;
    }
    Ok(())
}
