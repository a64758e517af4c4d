//! Regression and projection against closed forms and plain dense algebra.

use nalgebra::{DMatrix, DVector};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Rng;
use sbeed_kernels::{Design, Function, Ridge};

fn uniform(rows: usize, columns: usize, rng: &mut Rng) -> DMatrix<f32> {
    DMatrix::from_fn(rows, columns, |_, _| rng.random_range(-1.0..1.0))
}

/// A row φ ⊗ ψ for each point, in the order of Ω's entries.
fn dense(first: &DMatrix<f32>, second: &DMatrix<f32>) -> DMatrix<f64> {
    let size = first.nrows();
    let entry = |point, j: usize| f64::from(first[(j % size, point)] * second[(j / size, point)]);
    DMatrix::from_fn(first.ncols(), size * second.nrows(), entry)
}

fn flat(values: &[f32]) -> DVector<f64> {
    DVector::from_column_slice(values).cast()
}

fn ridge_solution(rows: &DMatrix<f64>, targets: &DVector<f64>, ridge: f64) -> DVector<f64> {
    let (points, size) = rows.shape();
    let normal = rows.tr_mul(rows) + DMatrix::identity(size, size) * ridge * points as f64;
    normal.lu().solve(&rows.tr_mul(targets)).unwrap()
}

#[test]
fn bad_regressions_are_refused() {
    let step = |x, ridge| {
        let mut function = Function::zero(4, 1);
        Ridge::new(Design::plain(DMatrix::repeat(4, 9, x)), ridge, &function)?.step(
            &mut function,
            &[1.0; 9],
            1.0,
        )
    };
    assert!(step(1.0, 0.0).is_err());
    assert!(step(f32::NAN, 1.0).is_err());
    assert!(step(1.0, 1e-30).is_ok(), "identical points and a tiny ridge are legal");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() })]

    #[test]
    fn one_step_solves_a_plain_ridge_regression(size in 1..150usize, points in 1..600usize, seed: u64) {
        let rng = &mut Rng::seed_from_u64(seed);
        let (features, targets) = (uniform(size, points, rng), uniform(points, 1, rng));
        let exact = ridge_solution(&features.transpose().cast(), &flat(targets.as_slice()), 0.05);
        let mut function = Function { weights: uniform(size, 1, rng) };
        let mut ridge = Ridge::new(Design::plain(features), 0.05, &function).unwrap();
        ridge.step(&mut function, targets.as_slice(), 1.0).unwrap();
        prop_assert!((flat(function.weights.as_slice()) - exact).amax() < 1e-3);
    }

    #[test]
    fn steps_on_a_product_never_descend_and_converge(size in 1..12usize, width in 1..9usize, seed: u64) {
        let rng = &mut Rng::seed_from_u64(seed);
        let (first, second, targets) = (uniform(size, 300, rng), uniform(width, 300, rng) * 3.0, uniform(300, 1, rng));
        let (rows, t) = (dense(&first, &second), flat(targets.as_slice()));
        let score = |w: &DVector<f64>| -(&rows * w - &t).norm_squared() / 300.0 - 0.01 * w.norm_squared();
        let mut function = Function { weights: uniform(size, width, rng) };
        let mut ridge = Ridge::new(Design::product(first, second), 0.01, &function).unwrap();
        let mut weights = flat(function.weights.as_slice());
        for _ in 0..150 {
            ridge.step(&mut function, targets.as_slice(), 1.0).unwrap();
            let next = flat(function.weights.as_slice());
            prop_assert!(score(&next) >= score(&weights) - 1e-7);
            weights = next;
        }
        prop_assert!((&weights - ridge_solution(&rows, &t, 0.01)).amax() < 1e-3);
        ridge.project(&mut function, 0.01);
        prop_assert!((flat(ridge.fitted()) - &rows * flat(function.weights.as_slice())).amax() < 1e-4);
    }

    #[test]
    fn projection_gives_the_nearest_point_of_the_ball(radius in 0.1..4f32, seed: u64) {
        let rng = &mut Rng::seed_from_u64(seed);
        let before = uniform(5, 3, rng);
        let mut function = Function { weights: before.clone() };
        function.project(radius);
        prop_assert!(function.norm() <= radius * 1.0001);
        let distance = (before.norm() - radius).max(0.0);
        prop_assert!(((function.weights - before).norm() - distance).abs() < 1e-5);
    }
}
