//! A simulation's geoms as plain shapes.

use std::f64::consts::TAU;
use std::ffi::c_int;

use nalgebra::{Matrix3, Vector3};

use super::layout::{self, data, model};
use super::library::array;
use super::{Model, Simulation};
use crate::Shape;

/// The corners of the polygon that stands for a circle.
const CORNERS: usize = 12;
/// MuJoCo's viewer hides the geom groups from this one on.
const FIRST_HIDDEN_GROUP: c_int = 3;

impl Model {
    /// # Safety
    /// mjModel has, at `offset`, an array with a `T` for each of the things counted at `count`.
    unsafe fn entry<T: Copy>(&self, offset: usize, count: usize, index: usize) -> T {
        unsafe { (&*array::<T>(self.raw, offset, self.size(count)))[index] }
    }

    /// The points of a geom in its own frame, and how far it reaches beyond them.
    fn outline(&self, geom: usize, kind: c_int) -> Option<(Vec<[f64; 3]>, f64)> {
        // SAFETY: the types are mjmodel.h's, here and below.
        let [x, y, z]: [f64; 3] = unsafe { self.entry(model::GEOM_SIZE, model::NGEOM, geom) };
        let circle = || (0..CORNERS).map(|corner| (TAU * corner as f64 / CORNERS as f64).sin_cos());
        let ends = |half: f64| [-half, half];
        Some(match kind {
            layout::GEOM_SPHERE => (vec![[0.0; 3]], x),
            layout::GEOM_CAPSULE => (ends(y).map(|end| [0.0, 0.0, end]).to_vec(), x),
            layout::GEOM_CYLINDER => {
                (circle().flat_map(|(s, c)| ends(y).map(|end| [x * c, x * s, end])).collect(), 0.0)
            }
            layout::GEOM_ELLIPSOID => (
                circle()
                    .flat_map(|(s, c)| {
                        [[x * c, y * s, 0.0], [x * c, 0.0, z * s], [0.0, y * c, z * s]]
                    })
                    .collect(),
                0.0,
            ),
            layout::GEOM_BOX => (
                (0..8).map(|i| [ends(x)[i & 1], ends(y)[(i >> 1) & 1], ends(z)[i >> 2]]).collect(),
                0.0,
            ),
            layout::GEOM_MESH => unsafe {
                let mesh = self.entry::<c_int>(model::GEOM_DATAID, model::NGEOM, geom) as usize;
                let [first, count] = [model::MESH_VERTADR, model::MESH_VERTNUM]
                    .map(|offset| self.entry::<c_int>(offset, model::NMESH, mesh) as usize);
                let vertex = |index| {
                    self.entry::<[f32; 3]>(model::MESH_VERT, model::NMESHVERT, index).map(f64::from)
                };
                ((first..first + count).map(vertex).collect(), 0.0)
            },
            _ => return None,
        })
    }

    /// Red, green, blue and alpha. As in MuJoCo, a geom's own colour wins unless it is the default.
    fn colour(&self, geom: usize) -> [f32; 4] {
        unsafe {
            let own = self.entry(model::GEOM_RGBA, model::NGEOM, geom);
            match usize::try_from(self.entry::<c_int>(model::GEOM_MATID, model::NGEOM, geom)) {
                Ok(material) if own == [0.5, 0.5, 0.5, 1.0] => {
                    self.entry(model::MAT_RGBA, model::NMAT, material)
                }
                _ => own,
            }
        }
    }
}

impl Simulation {
    /// The visible geoms. A mesh is its convex hull; height fields and sloping planes are left out.
    pub fn shapes(&self) -> Vec<Shape> {
        let (of, count) = (self.model(), self.model().size(model::NGEOM));
        // SAFETY: the types are mjdata.h's.
        let (centres, frames): (&[[f64; 3]], &[[f64; 9]]) = unsafe {
            (&*array(self.raw, data::GEOM_XPOS, count), &*array(self.raw, data::GEOM_XMAT, count))
        };
        let shape = |geom: usize| {
            let [kind, group] = [model::GEOM_TYPE, model::GEOM_GROUP]
                .map(|offset| unsafe { of.entry::<c_int>(offset, model::NGEOM, geom) });
            let (centre, frame) =
                (Vector3::from(centres[geom]), Matrix3::from_row_slice(&frames[geom]));
            if kind == layout::GEOM_PLANE {
                return (frame[(2, 2)] > 0.999).then_some(Shape::Floor(centre.z));
            }
            let [red, green, blue, alpha] = of.colour(geom);
            let (points, radius) =
                of.outline(geom, kind).filter(|_| alpha > 0.0 && group < FIRST_HIDDEN_GROUP)?;
            let points = points
                .into_iter()
                .map(|point| (centre + frame * Vector3::from(point)).into())
                .collect();
            Some(Shape::Hull { points, radius, colour: [red, green, blue] })
        };
        (0..count).filter_map(shape).collect()
    }
}
