//! The error of random features against their kernel.

use nalgebra::DMatrix;
use rand::RngExt;
use rand_distr::StandardNormal;
use sbeed::Result;
use sbeed::envs::stream;
use sbeed::kernels::{Draw, Gaussian, Kernel, Laplacian, Linear, Matern, Product};
use sbeed::plot::{Axis, Panel};

use crate::{line, log_slope, side_by_side};

const DIMENSION: usize = 15;
const POINTS: usize = 32;
const DRAWS: u64 = 400;

/// The root mean square of φ(x)·φ(y) − k(x, y), over pairs of standard normal points and over draws.
fn error(kernel: &dyn Kernel, draw: Draw) -> f64 {
    let rng = &mut stream(0, "points");
    let points = DMatrix::from_fn(DIMENSION, POINTS, |_, _| rng.sample::<f32, _>(StandardNormal));
    let exact = DMatrix::from_fn(POINTS, POINTS, |i, j| {
        kernel.at(points.column(i).as_slice(), points.column(j).as_slice())
    });
    let squared = |seed| {
        let features =
            kernel.random_features(draw, &mut stream(seed, "features")).features(&points);
        f64::from((features.transpose() * features - &exact).norm_squared())
    };
    ((0..DRAWS).map(squared).sum::<f64>() / DRAWS as f64).sqrt() / POINTS as f64
}

pub fn panels() -> Result<Vec<Panel>> {
    let width = (DIMENSION as f64).sqrt();
    let kernels: [(&str, Box<dyn Kernel>); 7] = [
        ("gaussian", Box::new(Gaussian::new(width)?)),
        ("laplacian", Box::new(Laplacian::new(width * width)?)),
        ("matern12", Box::new(Matern::new(0.5, width)?)),
        ("matern32", Box::new(Matern::new(1.5, width)?)),
        ("matern52", Box::new(Matern::new(2.5, width)?)),
        ("linear", Box::new(Linear::new(width)?)),
        (
            "gaussian*linear",
            Box::new(Product(Box::new(Gaussian::new(width)?), Box::new(Linear::new(width)?))),
        ),
    ];
    let mut panels = ["plain", "orthogonal"].map(|title| Panel {
        title: format!("{title} random features"),
        x: Axis::log("features D"),
        y: Axis::log("root mean square error"),
        curves: vec![],
    });
    for (name, kernel) in &kernels {
        let errors = side_by_side(&[Draw::plain, Draw::orthogonal], |draw| {
            [16, 64, 256, 1024, 4096]
                .iter()
                .map(|&count| Ok((count as f64, error(kernel.as_ref(), draw(DIMENSION, count)?))))
                .collect::<Result<Vec<_>>>()
        })?;
        let ratio = errors[1]
            .iter()
            .zip(&errors[0])
            .map(|(orthogonal, plain)| orthogonal.1 / plain.1)
            .sum::<f64>()
            / errors[0].len() as f64;
        println!(
            "{name:16} slopes {:.2} and {:.2}; orthogonal over plain {ratio:.3}",
            log_slope(&errors[0]),
            log_slope(&errors[1])
        );
        panels
            .iter_mut()
            .zip(errors)
            .for_each(|(panel, errors)| panel.curves.push(line(name, errors)));
    }
    Ok(panels.into())
}
