//! What a task looks like.

/// A task at one moment.
#[derive(Clone, Debug, PartialEq)]
pub struct Scene {
    /// The same shapes, in the same order, at every step.
    pub shapes: Vec<Shape>,
    /// The time that a step stands for.
    pub step_seconds: f64,
}

/// A part of a scene, in world coordinates with z up.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// All within `radius` of the convex hull of some points: one gives a ball, two a capsule.
    Hull {
        /// The points.
        points: Vec<[f64; 3]>,
        /// How far the shape reaches beyond them.
        radius: f64,
        /// Red, green and blue, from 0 to 1.
        colour: [f32; 3],
    },
    /// A level floor at this height.
    Floor(f64),
}
