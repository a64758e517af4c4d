//! π's mode and V as one ONNX graph, from raw observations to the task's own units.

use prost::Message;
use sbeed_envs::Actions;

use super::proto::{self, FLOAT, INT64};
use crate::networks::{MEAN_SQUARE_FLOOR, Network};
use crate::settings::Activation;
use crate::{Agent, Error, Result};

const IR_VERSION: i64 = 8;
const OPSET: i64 = 17;

/// The bytes of an `.onnx` file. docs/runs.md lists its input and outputs.
pub fn to_onnx(agent: &Agent) -> Result<Vec<u8>> {
    let mut graph = Builder(proto::Graph { name: "sbeed".to_owned(), ..Default::default() });
    let (shift, scale) = agent.observations.shift_and_scale();
    graph.0.input.push(described("observation", FLOAT, Some(shift.len())));
    let centred = graph.with("Sub", "observation", shift);
    let scaled = graph.with("Mul", &centred, scale);
    let clip = agent.observations.clip();
    let states = graph.clamp(&scaled, vec![-clip], vec![clip]);

    let outputs = graph.perceptron(agent.policy.network.as_ref(), &states)?;
    let probabilities = match &agent.actions {
        Actions::Continuous(bounds) => {
            graph.continuous(&outputs, bounds);
            None
        }
        Actions::Discrete(ranges) => Some(graph.discrete(&outputs, ranges)),
    };
    let value = graph.perceptron(agent.value.as_ref(), &states)?;
    let value =
        graph.with("Mul", &value, vec![(agent.network.value_scale * agent.reward_unit()) as f32]);
    let value = graph.flatten(&value);
    graph.output("value", &value, FLOAT, None);
    if let Some(probabilities) = probabilities {
        graph.output(
            "probabilities",
            &probabilities,
            FLOAT,
            Some(agent.policy.distribution.inputs()),
        );
    }
    let model = proto::Model {
        ir_version: IR_VERSION,
        producer_name: "sbeed".to_owned(),
        producer_version: env!("CARGO_PKG_VERSION").to_owned(),
        graph: Some(graph.0),
        opset_import: vec![proto::OperatorSet { version: OPSET }],
    };
    Ok(model.encode_to_vec())
}

/// A value of the shape `[batch]` or `[batch, width]`.
fn described(name: &str, elem_type: i32, width: Option<usize>) -> proto::ValueInfo {
    let batch = proto::Dimension { dim_param: Some("batch".to_owned()), dim_value: None };
    let width =
        width.map(|width| proto::Dimension { dim_param: None, dim_value: Some(width as i64) });
    let shape = Some(proto::Shape { dim: [batch].into_iter().chain(width).collect() });
    proto::ValueInfo {
        name: name.to_owned(),
        kind: Some(proto::Type { tensor_type: Some(proto::TensorType { elem_type, shape }) }),
    }
}

/// Each method adds to the graph, and returns the name of its result.
struct Builder(proto::Graph);

impl Builder {
    fn node(&mut self, operator: &str, inputs: &[&str], attributes: &[(&str, i64)]) -> String {
        let name = format!("{operator}{}", self.0.node.len());
        let attribute = |&(name, value): &(&str, i64)| proto::Attribute {
            name: name.to_owned(),
            i: Some(value),
            kind: proto::ATTRIBUTE_INT,
        };
        self.0.node.push(proto::Node {
            input: inputs.iter().map(|&input| input.to_owned()).collect(),
            output: vec![name.clone()],
            op_type: operator.to_owned(),
            attribute: attributes.iter().map(attribute).collect(),
        });
        name
    }

    fn constant(&mut self, dims: &[usize], tensor: proto::Tensor) -> String {
        let name = format!("constant{}", self.0.initializer.len());
        self.0.initializer.push(proto::Tensor {
            name: name.clone(),
            dims: dims.iter().map(|&dim| dim as i64).collect(),
            ..tensor
        });
        name
    }

    fn floats(&mut self, dims: &[usize], float_data: Vec<f32>) -> String {
        self.constant(dims, proto::Tensor { data_type: FLOAT, float_data, ..Default::default() })
    }

    fn integers(&mut self, int64_data: Vec<i64>) -> String {
        self.constant(
            &[int64_data.len()],
            proto::Tensor { data_type: INT64, int64_data, ..Default::default() },
        )
    }

    /// An operator whose second input is a constant row.
    fn with(&mut self, operator: &str, x: &str, row: Vec<f32>) -> String {
        let row = self.floats(&[row.len()], row);
        self.node(operator, &[x, &row], &[])
    }

    fn clamp(&mut self, x: &str, low: Vec<f32>, high: Vec<f32>) -> String {
        let above = self.with("Max", x, low);
        self.with("Min", &above, high)
    }

    fn columns(&mut self, x: &str, start: i64, end: i64) -> String {
        let [start, end, axis] = [start, end, 1].map(|number| self.integers(vec![number]));
        self.node("Slice", &[x, &start, &end, &axis], &[])
    }

    fn flatten(&mut self, x: &str) -> String {
        let axis = self.integers(vec![1]);
        self.node("Squeeze", &[x, &axis], &[])
    }

    fn output(&mut self, name: &str, x: &str, elem_type: i32, width: Option<usize>) {
        let identity = proto::Node {
            input: vec![x.to_owned()],
            output: vec![name.to_owned()],
            op_type: "Identity".to_owned(),
            attribute: vec![],
        };
        self.0.node.push(identity);
        self.0.output.push(described(name, elem_type, width));
    }

    fn perceptron(&mut self, network: &dyn Network, inputs: &str) -> Result<String> {
        let mlp = network
            .as_mlp()
            .ok_or_else(|| Error::Input("a network of your own cannot be exported".to_owned()))?;
        let mut x = inputs.to_owned();
        for (index, (weights, biases)) in mlp.layers()?.iter().enumerate() {
            x = match mlp.activation() {
                _ if index == 0 => x,
                Activation::Tanh => self.node("Tanh", &[&x], &[]),
                Activation::NormalisedRelu => self.normalised_relu(&x, weights.dim(0)?),
            };
            let weights = self.floats(weights.dims(), weights.flatten_all()?.to_vec1()?);
            let biases = self.floats(biases.dims(), biases.to_vec1()?);
            x = self.node("Gemm", &[&x, &weights, &biases], &[]);
        }
        Ok(x)
    }

    fn normalised_relu(&mut self, x: &str, width: usize) -> String {
        let (squares, axis) = (self.node("Mul", &[x, x], &[]), self.integers(vec![1]));
        let sum = self.node("ReduceSum", &[&squares, &axis], &[]);
        let mean = self.with("Div", &sum, vec![width as f32]);
        let floored = self.with("Add", &mean, vec![MEAN_SQUARE_FLOOR as f32]);
        let root = self.node("Sqrt", &[&floored], &[]);
        let normalised = self.node("Div", &[x, &root], &[]);
        self.node("Relu", &[&normalised], &[])
    }

    /// action = offset + a·tanh(x) + b·softplus(x) + c·x, which covers every kind of bounds.
    fn continuous(&mut self, outputs: &str, bounds: &[[f64; 2]]) {
        let coefficients = |&[low, high]: &[f64; 2]| match (low.is_finite(), high.is_finite()) {
            (true, true) => [(low + high) / 2.0, (high - low) / 2.0, 0.0, 0.0],
            (true, false) => [low, 0.0, 1.0, 0.0],
            // −softplus(−x) = x − softplus(x)
            (false, true) => [high, 0.0, -1.0, 1.0],
            (false, false) => [0.0, 0.0, 0.0, 1.0],
        };
        let [offset, factors @ ..] = [0, 1, 2, 3]
            .map(|k| bounds.iter().map(|range| coefficients(range)[k] as f32).collect::<Vec<_>>());
        let mean = self.columns(outputs, 0, bounds.len() as i64);
        let mut terms = vec![self.floats(&[offset.len()], offset)];
        for (operator, factor) in ["Tanh", "Softplus", "Identity"].into_iter().zip(factors) {
            if operator == "Tanh" || factor.iter().any(|&x| x != 0.0) {
                let shaped = self.node(operator, &[&mean], &[]);
                terms.push(self.with("Mul", &shaped, factor));
            }
        }
        let sum = self.node("Sum", &terms.iter().map(String::as_str).collect::<Vec<_>>(), &[]);
        let [low, high] =
            [0, 1].map(|side| bounds.iter().map(|range| range[side] as f32).collect());
        let action = self.clamp(&sum, low, high);
        self.output("action", &action, FLOAT, Some(bounds.len()));
    }

    /// Adds the output `action`, and returns the probabilities.
    fn discrete(&mut self, outputs: &str, ranges: &[[i64; 2]]) -> String {
        let (mut choices, mut probabilities, mut start) = (vec![], vec![], 0);
        for [first, last] in ranges {
            let logits = self.columns(outputs, start, start + last - first + 1);
            start += last - first + 1;
            choices.push(self.node("ArgMax", &[&logits], &[("axis", 1)]));
            probabilities.push(self.node("Softmax", &[&logits], &[("axis", 1)]));
        }
        let [choices, probabilities] = [choices, probabilities].map(|parts| {
            self.node(
                "Concat",
                &parts.iter().map(String::as_str).collect::<Vec<_>>(),
                &[("axis", 1)],
            )
        });
        let firsts = self.integers(ranges.iter().map(|[first, _]| *first).collect());
        let action = self.node("Add", &[&choices, &firsts], &[]);
        let (action, width) = if ranges.len() == 1 {
            (self.flatten(&action), None)
        } else {
            (action, Some(ranges.len()))
        };
        self.output("action", &action, INT64, width);
        probabilities
    }
}
