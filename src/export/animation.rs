//! One episode as an animated SVG: a flat projection of the task's own shapes, moved by SMIL.

use sbeed_envs::{Shape, Task};

use crate::plot::printable;
use crate::sampling::episode_seeds;
use crate::{Agent, Error, Evaluation, Result};

const WIDTH: f64 = 640.0;
const HEIGHT: f64 = 360.0;
const FRAMES_PER_SECOND: f64 = 30.0;
/// The film ends here, if the episode has not.
const MOST_FRAMES: usize = 2000;
/// A shape with more points is drawn by its farthest ones in this many directions.
const DIRECTIONS: usize = 16;

type Point = [f64; 2];

/// One shape through all frames.
struct Track {
    radius: f64,
    colour: [f32; 3],
    /// Its distance from the viewer at the start.
    depth: f64,
    outlines: Vec<Vec<Point>>,
}

/// Plays the first episode that `evaluate` would play with this seed. Returns the SVG and its return.
pub fn animate(agent: &Agent, task: &Task, seed: u64) -> Result<(String, Evaluation)> {
    agent.check_fits(task.spec())?;
    let mut copy = task.batch(1)?;
    copy.reset(&[episode_seeds(seed).next()])?;
    let Some(first) = copy.scene(0) else {
        return Err(Error::Input(format!("{} has no shapes to draw", task.name())));
    };
    let stride = (1.0 / (FRAMES_PER_SECOND * first.step_seconds)).round().max(1.0) as usize;
    let frame_seconds = stride as f64 * first.step_seconds;
    let (mut frames, mut steps) = (vec![Frame::of(first.shapes)], 0);
    while copy.running()[0] {
        copy.step(&agent.act(copy.observations())?)?;
        steps += 1;
        if frames.len() < MOST_FRAMES && (steps % stride == 0 || !copy.running()[0]) {
            frames.extend(copy.scene(0).map(|scene| Frame::of(scene.shapes)));
        }
    }
    let earned = copy.returns()[0];
    let caption = format!("{}: return {earned:.1} in {steps} steps", Task::short_name(task.name()));
    Ok((film(&frames, frame_seconds, &caption), Evaluation::of(vec![earned])))
}

/// A scene's shapes from the side (x, z) and from above (x, y), since the view is chosen last.
struct Frame {
    floor: Option<f64>,
    /// Each with one outline.
    views: [Vec<Track>; 2],
}

impl Frame {
    fn of(shapes: Vec<Shape>) -> Self {
        let mut frame = Self { floor: None, views: [vec![], vec![]] };
        for shape in shapes {
            match shape {
                Shape::Floor(height) => frame.floor = Some(height),
                Shape::Hull { points, .. } if points.is_empty() => {}
                Shape::Hull { points, radius, colour } => {
                    for (view, (up, depth)) in
                        frame.views.iter_mut().zip([(2, points[0][1]), (1, -points[0][2])])
                    {
                        let flat: Vec<Point> =
                            points.iter().map(|point| [point[0], point[up]]).collect();
                        view.push(Track { radius, colour, depth, outlines: vec![outline(flat)] });
                    }
                }
            }
        }
        frame
    }
}

/// The corners of the convex hull, in order. A ball gets two, because a line of one is not drawn.
fn outline(points: Vec<Point>) -> Vec<Point> {
    if points.len() <= 2 {
        return vec![points[0], points[points.len() - 1]];
    }
    let farthest = |index: usize| {
        let (sin, cos) =
            (std::f64::consts::TAU * (index as f64 + 0.5) / DIRECTIONS as f64).sin_cos();
        points
            .iter()
            .copied()
            .max_by(|a, b| (a[0] * cos + a[1] * sin).total_cmp(&(b[0] * cos + b[1] * sin)))
    };
    let mut corners: Vec<Point> = (0..DIRECTIONS).filter_map(farthest).collect();
    corners.dedup();
    corners
}

fn span(values: impl Iterator<Item = (f64, f64)>) -> [f64; 2] {
    values.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], (x, reach)| {
        [low.min(x - reach), high.max(x + reach)]
    })
}

/// The shapes of one view through all frames, the farthest first.
fn tracks(frames: &[Frame], view: usize) -> Vec<Track> {
    let track = |(index, first): (usize, &Track)| {
        let outlines = frames
            .iter()
            .map(|frame| frame.views[view].get(index).unwrap_or(first).outlines[0].clone());
        Track { outlines: outlines.collect(), ..*first }
    };
    let mut tracks: Vec<Track> = frames[0].views[view].iter().enumerate().map(track).collect();
    tracks.sort_by(|a, b| b.depth.total_cmp(&a.depth));
    tracks
}

fn film(frames: &[Frame], frame_seconds: f64, caption: &str) -> String {
    let [side, above] = [0, 1].map(|view| tracks(frames, view));
    let travel = |tracks: &[Track]| {
        let of = |track: &Track| {
            span(track.outlines.iter().map(|outline| {
                (outline.iter().map(|point| point[1]).sum::<f64>() / outline.len() as f64, 0.0)
            }))
        };
        tracks.iter().map(of).map(|[low, high]| high - low).fold(0.0, f64::max)
    };
    // What moves only in a level plane is seen from above.
    let (tracks, floor) =
        if travel(&side) < 1e-3 * travel(&above) { (above, None) } else { (side, frames[0].floor) };
    let extent = |axis: usize, when: std::ops::Range<usize>| {
        span(tracks.iter().flat_map(|track| {
            track.outlines[when.clone()].iter().flatten().map(|point| (point[axis], track.radius))
        }))
    };
    let (count, whole) = (frames.len(), [0, 1].map(|axis| extent(axis, 0..frames.len())));

    // Along an axis on which the scene travels far, the camera follows it.
    let start_size = [0, 1]
        .map(|axis| extent(axis, 0..1))
        .iter()
        .map(|[low, high]| high - low)
        .fold(1e-6, f64::max);
    let follows = [0, 1].map(|axis| whole[axis][1] - whole[axis][0] > 4.0 * start_size);
    let seen = [0, 1].map(|axis| match (follows[axis], floor.filter(|_| axis == 1)) {
        (false, Some(floor)) => vec![[whole[1][0].min(floor), whole[1][1]]; count],
        (false, None) => vec![whole[axis]; count],
        (true, _) => (0..count).map(|frame| extent(axis, frame..frame + 1)).collect(),
    });
    let size = |axis: usize| seen[axis].iter().map(|[low, high]| high - low).fold(1e-6, f64::max);
    let scale = (0.9 * WIDTH / size(0)).min(0.75 * HEIGHT / size(1));
    let camera = |frame: usize| {
        [0, 1].map(|axis| {
            // Averaging as far ahead as behind steadies the camera without making it lag.
            let reach = frame.min(count - 1 - frame).min(6);
            seen[axis][frame - reach..=frame + reach]
                .iter()
                .map(|[low, high]| (low + high) / 2.0)
                .sum::<f64>()
                / (2 * reach + 1) as f64
        })
    };
    let place = |frame: usize, [x, y]: Point| {
        let [centre_x, centre_y] = camera(frame);
        [WIDTH / 2.0 + scale * (x - centre_x), HEIGHT / 2.0 + 8.0 - scale * (y - centre_y)]
    };
    let timing = format!(
        r#"dur="{:.3}s" calcMode="discrete" repeatCount="indefinite""#,
        count as f64 * frame_seconds
    );

    // The ground is a pattern of tiles as wide as the robot, which slides under a camera that follows.
    let tile = (scale * start_size).clamp(20.0, 160.0).round();
    let slide = |frame: usize| {
        let [x, y] = place(frame, [0.0, floor.unwrap_or(0.0)]);
        format!(
            "{:.1} {:.1}",
            x.rem_euclid(tile) - tile,
            if floor.is_some() { y } else { y.rem_euclid(tile) - tile }
        )
    };
    let slides: Vec<String> = (0..count).map(slide).collect();
    let (ground, line) = if floor.is_some() { ("#e4e4e4", "#bbb") } else { ("none", "#e8e8e8") };
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" viewBox="0 0 {WIDTH} {HEIGHT}" stroke-linejoin="round" stroke-linecap="round">
<pattern id="tiles" width="{tile}" height="{tile}" patternUnits="userSpaceOnUse"><rect width="{tile}" height="{tile}" fill="{ground}" stroke="{line}" stroke-width="2"/></pattern>
<rect width="100%" height="100%" fill="#fff"/>
<rect width="200%" height="200%" fill="url(#tiles)" transform="translate({})"><animateTransform attributeName="transform" type="translate" values="{}" {timing}/></rect>
"##,
        slides[0],
        slides.join(";"),
    );
    for (index, track) in tracks.iter().enumerate() {
        let corners = |(frame, outline): (usize, &Vec<Point>)| {
            outline
                .iter()
                .map(|&point| place(frame, point))
                .map(|[x, y]| format!("{x:.1},{y:.1}"))
                .collect::<Vec<_>>()
                .join(" ")
        };
        let values: Vec<String> = track.outlines.iter().enumerate().map(corners).collect();
        let moves = values.iter().any(|value| *value != values[0]);
        let motion = if moves {
            format!(r#"<animate attributeName="points" values="{}" {timing}/>"#, values.join(";"))
        } else {
            String::new()
        };
        let ([red, green, blue], width) =
            (track.colour.map(|level| (255.0 * level) as u8), 2.0 * scale * track.radius);
        // Each shape is drawn twice, the first time wider and dark, which gives it an edge.
        svg += &format!(
            r##"<defs><polygon id="shape{index}" points="{}">{motion}</polygon></defs>
<use href="#shape{index}" stroke="#333" stroke-width="{:.1}"/><use href="#shape{index}" color="rgb({red},{green},{blue})" fill="currentColor" stroke="currentColor" stroke-width="{width:.1}"/>
"##,
            values[0],
            width + 2.0,
        );
    }
    let caption = html_escape::encode_text(&printable(caption)).into_owned();
    format!(
        "{svg}<text x=\"12\" y=\"22\" font-family=\"Helvetica, Arial, sans-serif\" font-size=\"14\" fill=\"#333\">{caption}</text>\n</svg>\n"
    )
}
