//! Kernels against their formulas, and features against their kernels.

use nalgebra::DMatrix;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Rng;
use sbeed_kernels::{
    Draw, FeatureMap, Gaussian, Kernel, Laplacian, Linear, Matern, Nystrom, Product,
    median_distance,
};

/// Each kernel with its value between (1, 2) and (4, 6), worked out by hand.
fn kernels() -> Vec<(Box<dyn Kernel>, f32)> {
    let (gaussian, linear) = (Gaussian::new(5.0).unwrap(), Linear::new(4.0).unwrap());
    vec![
        (Box::new(gaussian), 0.606_530_7),
        (Box::new(Laplacian::new(14.0).unwrap()), 0.606_530_7),
        (Box::new(Matern::new(0.5, 5.0).unwrap()), 0.367_879_4),
        (Box::new(Matern::new(1.5, 5.0).unwrap()), 0.483_357_7),
        (Box::new(Matern::new(2.5, 5.0).unwrap()), 0.523_994_1),
        (Box::new(linear), 2.0),
        (Box::new(Product(Box::new(gaussian), Box::new(linear))), 1.213_061_3),
    ]
}

fn points(count: usize, rng: &mut Rng) -> DMatrix<f32> {
    DMatrix::from_fn(4, count, |_, _| rng.random_range(-3.0..3.0))
}

/// The root mean square of φ(x)·φ(y) − k(x, y).
fn error(kernel: &dyn Kernel, map: &dyn FeatureMap, points: &DMatrix<f32>) -> f32 {
    let (features, count) = (map.features(points), points.ncols());
    let exact = DMatrix::from_fn(count, count, |i, j| {
        kernel.at(points.column(i).as_slice(), points.column(j).as_slice())
    });
    (features.transpose() * features - exact).norm() / count as f32
}

fn mean_error(kernel: &dyn Kernel, draw: Draw, draws: usize) -> f32 {
    let rng = &mut Rng::seed_from_u64(1);
    let points = points(20, rng);
    let squares = (0..draws)
        .map(|_| error(kernel, kernel.random_features(draw, rng).as_ref(), &points).powi(2));
    (squares.sum::<f32>() / draws as f32).sqrt()
}

#[test]
fn kernels_have_their_values() {
    for (kernel, expected) in kernels() {
        assert!((kernel.at(&[1.0, 2.0], &[4.0, 6.0]) - expected).abs() < 1e-6, "{expected}");
    }
}

#[test]
fn the_error_of_random_features_falls_like_the_root_of_their_number() {
    for (index, (kernel, _)) in kernels().iter().enumerate() {
        for draw in [Draw::plain, Draw::orthogonal] {
            let [few, many] =
                [40, 4000].map(|count| mean_error(kernel.as_ref(), draw(4, count).unwrap(), 60));
            assert!((7.5..13.0).contains(&(few / many)), "kernel {index}: {few} and {many}");
        }
    }
}

#[test]
fn orthogonal_features_are_no_worse() {
    for (index, (kernel, _)) in kernels().iter().enumerate() {
        let [plain, orthogonal] = [Draw::plain, Draw::orthogonal]
            .map(|draw| mean_error(kernel.as_ref(), draw(4, 40).unwrap(), 3000));
        assert!(orthogonal < 1.02 * plain, "kernel {index}: {orthogonal} against {plain}");
    }
}

#[test]
fn nystrom_is_exact_on_its_landmarks_even_if_they_repeat() {
    let distinct = points(15, &mut Rng::seed_from_u64(2));
    let landmarks = DMatrix::from_fn(4, 30, |i, j| distinct[(i, j % 15)]);
    for ((kernel, _), (twin, _)) in kernels().into_iter().zip(kernels()) {
        assert!(
            error(twin.as_ref(), &Nystrom::new(kernel, landmarks.clone()).unwrap(), &distinct)
                < 1e-4
        );
    }
}

#[test]
fn the_median_distance_ignores_repeated_points() {
    assert_eq!(median_distance(&DMatrix::from_row_slice(1, 3, &[0.0, 1.0, 5.0])), Some(4.0));
    assert_eq!(
        median_distance(&DMatrix::from_row_slice(1, 6, &[0.0, 0.0, 0.0, 0.0, 0.0, 3.0])),
        Some(3.0)
    );
    assert_eq!(median_distance(&DMatrix::repeat(2, 9, 1.0)), None);
}

#[test]
fn bad_parameters_are_refused() {
    assert!(Draw::plain(3, 0).is_err());
    assert!(Gaussian::new(f64::NAN).is_err());
    assert!(Matern::new(1.0, 1.0).is_err());
}
