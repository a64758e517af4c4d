//! Each fused operator against candle's stock ones in f64, forward and backward.

use proptest::prelude::*;
use rand::RngExt;
use sbeed::Agent;
use sbeed::candle::{DType, Device, Module, Result, Tensor, Var};
use sbeed::envs::{Actions, Rng, stream};
use sbeed::networks::{Adam, Mlp, gaussian_log_density};
use sbeed::settings::{Activation, NetworkSettings};

use crate::support::seeded;

fn random(shape: &[usize], reach: f32, rng: &mut Rng) -> Tensor {
    let values =
        (0..shape.iter().product()).map(|_: usize| rng.random_range(-reach..reach)).collect();
    Tensor::from_vec(values, shape, &Device::Cpu).unwrap()
}

fn numbers(tensor: &Tensor) -> Vec<f64> {
    tensor.flatten_all().unwrap().to_dtype(DType::F64).unwrap().to_vec1().unwrap()
}

fn assert_close(found: &Tensor, expected: &Tensor) {
    assert_eq!(found.dims(), expected.dims());
    let (found, expected) = (numbers(found), numbers(expected));
    let size = expected.iter().fold(1f64, |size, x| size.max(x.abs()));
    found
        .iter()
        .zip(&expected)
        .for_each(|(x, y)| assert!((x - y).abs() <= 1e-4 * size, "{x} is not {y}"));
}

/// f32 takes the fused path, and f64 the stock one.
fn assert_paths_agree(
    inputs: [Tensor; 2],
    rng: &mut Rng,
    function: impl Fn(&Tensor, &Tensor) -> Result<Tensor>,
) {
    let weights = random(function(&inputs[0], &inputs[1]).unwrap().dims(), 1.0, rng);
    let [fused, stock] = [DType::F32, DType::F64].map(|dtype| {
        let [x, y] = inputs
            .each_ref()
            .map(|input| Var::from_tensor(&input.to_dtype(dtype).unwrap()).unwrap());
        let output = function(&x, &y).unwrap();
        let gradients = (&output * weights.to_dtype(dtype).unwrap())
            .unwrap()
            .sum_all()
            .unwrap()
            .backward()
            .unwrap();
        [output, gradients.get(&x).unwrap().clone(), gradients.get(&y).unwrap().clone()]
    });
    fused.iter().zip(&stock).for_each(|(fused, stock)| assert_close(fused, stock));
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn the_perceptron_matches(
        rows in prop::sample::select(vec![1, 2, 7, 255, 256, 257, 600, 4400]),
        inputs in 1..40usize,
        hidden in prop::collection::vec(3..70usize, 0..4),
        outputs in 1..20usize,
        activation in prop::sample::select(vec![Activation::Tanh, Activation::NormalisedRelu]),
        seed: u64,
    ) {
        let rng = &mut stream(seed, "test");
        let mlp = Mlp::new(inputs, &hidden, outputs, 1.0, rng, &Device::Cpu).unwrap().with_activation(activation);
        // The inputs are a transposed slice, so they are neither contiguous nor at their storage's start.
        let given = [random(&[inputs + 1, rows], 3.0, rng), random(mlp.parameters().dims(), 0.4, rng)];
        assert_paths_agree(given, rng, |x, parameters| mlp.forward_with(&x.narrow(0, 1, inputs)?.t()?, parameters));
    }

    #[test]
    fn a_network_given_its_leading_inputs_is_the_whole_network(
        rows in 1..600usize, leading in 1..30usize, trailing in 1..9usize, depth in 0..3usize, seed: u64,
    ) {
        let rng = &mut stream(seed, "test");
        let mlp = Mlp::new(leading + trailing, &vec![11; depth], 1, 1.0, rng, &Device::Cpu).unwrap();
        let (parameters, states) = (random(mlp.parameters().dims(), 0.4, rng), random(&[50, leading], 2.0, rng));
        let picked = Tensor::from_iter((0..rows).map(|_| rng.random_range(0..50u32)), &Device::Cpu).unwrap();
        let actions = random(&[rows, trailing], 2.0, rng);
        let pairs = Tensor::cat(&[&states.index_select(&picked, 0).unwrap(), &actions], 1).unwrap();
        let given = mlp.given(&states, &parameters).unwrap();
        assert_close(&given(&picked, &actions).unwrap(), &mlp.forward_stock(&pairs, &parameters).unwrap());
        assert_paths_agree([actions, random(&[rows, trailing], 1.0, rng)], rng, |x, y| {
            mlp.given(&states.to_dtype(x.dtype())?, &parameters.to_dtype(x.dtype())?)?(&picked, &(x + y)?)
        });
    }

    #[test]
    fn the_squashed_draw_matches(rows in 1..300usize, size in 1..20usize, reach in 0.1..30f32, seed: u64) {
        let (rng, network) = (&mut stream(seed, "test"), NetworkSettings { state_std: true, ..Default::default() });
        let agent = Agent::new(1, &Actions::Continuous(vec![[2.0, 5.0]; size]), &network, 0, &Device::Cpu).unwrap();
        let given = [random(&[rows, 2 * size], reach, rng), random(&[rows, size], 1.0, rng)];
        assert_paths_agree(given, rng, |outputs, weights| {
            let score = |actions: &Tensor| (actions * weights)?.sum(1);
            agent.policy.distribution.soft_expectation(outputs, &score, 0.7, &mut stream(seed, "noise"))
        });
    }

    #[test]
    fn the_gaussian_density_matches(rows in 1..300usize, size in 1..20usize, seed: u64) {
        let rng = &mut stream(seed, "test");
        let points = random(&[rows, size], 3.0, rng);
        let given = [random(&[rows, size], 2.0, rng), random(&[size], 1.5, rng)];
        assert_paths_agree(given, rng, |mean, log_std| gaussian_log_density(mean, log_std, &points.to_dtype(mean.dtype())?));
    }

    #[test]
    fn adam_matches_its_equations_on_both_paths(size in 1..70usize, clip in 0.5..10f64, seed: u64) {
        let rng = &mut stream(seed, "test");
        let (start, slopes) = (random(&[size], 1.0, rng), [(); 12].map(|()| random(&[size], 1.0, rng)));
        let (mut expected, mut first, mut second) = (numbers(&start), vec![0.0; size], vec![0.0; size]);
        for (slope, t) in slopes.iter().map(numbers).zip(1..) {
            let shrink = (clip / slope.iter().map(|g| g * g).sum::<f64>().sqrt()).min(1.0);
            for i in 0..size {
                first[i] = 0.9 * first[i] + 0.1 * shrink * slope[i];
                second[i] = 0.999 * second[i] + 0.001 * (shrink * slope[i]).powi(2);
                expected[i] -= 0.1 * first[i] / (1.0 - 0.9f64.powi(t)) / ((second[i] / (1.0 - 0.999f64.powi(t))).sqrt() + 1e-6);
            }
        }
        for dtype in [DType::F32, DType::F64] {
            let variable = Var::from_tensor(&start.to_dtype(dtype).unwrap()).unwrap();
            let mut adam = Adam::new(vec![variable.clone()], clip).unwrap();
            for slope in &slopes {
                let loss = (variable.as_tensor() * slope.to_dtype(dtype).unwrap()).unwrap().sum_all().unwrap();
                adam.step(&loss.backward().unwrap(), 0.1).unwrap();
            }
            assert_close(&variable, &Tensor::new(expected.as_slice(), &Device::Cpu).unwrap());
        }
    }
}

#[test]
fn the_fused_tanh_is_accurate_everywhere_and_keeps_nan() {
    let mlp = Mlp::new(1, &[1], 1, 1.0, &mut stream(0, "test"), &Device::Cpu).unwrap();
    let identity = Tensor::new(&[1f32, 0.0, 1.0, 0.0], &Device::Cpu).unwrap();
    let points: Vec<f32> =
        (-12_000..12_000).map(|i| i as f32 / 1000.0).chain([1e-20, 1e30, f32::NAN]).collect();
    let column = Tensor::from_slice(&points, (points.len(), 1), &Device::Cpu).unwrap();
    for (x, y) in points.iter().zip(numbers(&mlp.forward_with(&column, &identity).unwrap())) {
        let exact = f64::from(*x).tanh();
        assert!(
            if x.is_nan() {
                y.is_nan()
            } else {
                (y - exact).abs() <= 7e-7 * exact.abs() && y.abs() <= 1.0
            },
            "{x}: {y}"
        );
    }
}

#[test]
fn weights_start_orthogonal_and_a_wrong_width_is_an_error() {
    let mlp = Mlp::new(5, &[9], 3, 0.5, &mut stream(0, "test"), &Device::Cpu).unwrap();
    let layers = mlp.layers().unwrap();
    let eye =
        |size, scale: f64| (Tensor::eye(size, DType::F32, &Device::Cpu).unwrap() * scale).unwrap();
    assert_close(&layers[0].0.matmul(&layers[0].0.t().unwrap()).unwrap(), &eye(5, 2.0));
    assert_close(&layers[1].0.t().unwrap().matmul(&layers[1].0).unwrap(), &eye(3, 0.25));
    assert!(mlp.forward(&eye(4, 1.0)).is_err());

    let wide = Mlp::new(200, &[], 200, 1.0, &mut stream(0, "test"), &Device::Cpu).unwrap();
    let (weights, _) = &wide.layers().unwrap()[0];
    assert_close(&weights.matmul(&weights.t().unwrap()).unwrap(), &eye(200, 1.0));
}

#[test]
fn the_input_gain_scales_the_first_hidden_layer_alone() {
    let network = NetworkSettings { hidden: vec![9, 9], input_gain: 0.3, ..Default::default() };
    let agent =
        Agent::new(5, &Actions::Continuous(vec![[-1.0, 1.0]]), &network, 0, &Device::Cpu).unwrap();
    for network in [&agent.policy.network, &agent.value] {
        let layers = network.as_mlp().unwrap().layers().unwrap();
        for ((weights, _), (size, square)) in layers.iter().zip([(5, 2.0 * 0.09), (9, 2.0)]) {
            let expected = Tensor::eye(size, DType::F32, &Device::Cpu).unwrap() * square;
            assert_close(&weights.matmul(&weights.t().unwrap()).unwrap(), &expected.unwrap());
        }
    }
}
