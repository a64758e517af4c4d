//! Lists of numbers read off a simulation, from which observations and rewards are composed.

use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use crate::mujoco::{Array, Simulation};

type Reader = dyn Fn(&Simulation, &mut Vec<f64>) + Send + Sync;

/// A list of numbers that depends on a simulation's state.
#[derive(Clone)]
pub struct Signal {
    reader: Arc<Reader>,
    /// Contact forces cost a pass of their own, which is skipped when nothing reads them.
    pub needs_contact_forces: bool,
}

impl Signal {
    /// Part of an array. The caller has checked that the model has it.
    pub fn of(array: Array, range: impl RangeBounds<usize>) -> Self {
        let range: (Bound<_>, Bound<_>) =
            (range.start_bound().cloned(), range.end_bound().cloned());
        Self {
            reader: Arc::new(move |sim, out| out.extend_from_slice(&sim.read(array)[range])),
            needs_contact_forces: array == Array::ContactForces,
        }
    }

    /// One entry of an array.
    pub fn at(array: Array, index: usize) -> Self {
        Self::of(array, index..=index)
    }

    /// Always these numbers.
    pub fn constant(values: Vec<f64>) -> Self {
        Self {
            reader: Arc::new(move |_, out| out.extend_from_slice(&values)),
            needs_contact_forces: false,
        }
    }

    /// The signals, one after another.
    pub fn join(parts: Vec<Self>) -> Self {
        Self {
            needs_contact_forces: parts.iter().any(|part| part.needs_contact_forces),
            reader: Arc::new(move |sim, out| parts.iter().for_each(|part| part.append(sim, out))),
        }
    }

    /// The x, y and z of the whole model's centre of mass.
    pub fn centre_of_mass() -> Self {
        let reader = |sim: &Simulation, out: &mut Vec<f64>| {
            let masses = sim.model().masses();
            let total: f64 = masses.iter().sum();
            out.extend((0..3).map(|axis| {
                let centres = sim.read(Array::BodyCentres).iter().skip(axis).step_by(3);
                masses.iter().zip(centres).map(|(mass, x)| mass * x).sum::<f64>() / total
            }));
        };
        Self { reader: Arc::new(reader), needs_contact_forces: false }
    }

    /// Appends the numbers to `out`.
    pub fn append(&self, sim: &Simulation, out: &mut Vec<f64>) {
        (self.reader)(sim, out);
    }

    /// The numbers, in place of what `scratch` held.
    pub fn read<'a>(&self, sim: &Simulation, scratch: &'a mut Vec<f64>) -> &'a [f64] {
        scratch.clear();
        self.append(sim, scratch);
        scratch
    }

    /// Lets `edit` rewrite this signal's numbers, which stand in `out` from `start` on.
    fn then(
        self,
        edit: impl Fn(&Simulation, &mut Vec<f64>, usize) + Send + Sync + 'static,
    ) -> Self {
        let inner = self.reader;
        let reader = move |sim: &Simulation, out: &mut Vec<f64>| {
            let start = out.len();
            inner(sim, out);
            edit(sim, out, start);
        };
        Self { reader: Arc::new(reader), ..self }
    }

    pub fn map(self, f: impl Fn(f64) -> f64 + Send + Sync + 'static) -> Self {
        self.then(move |_, out, start| out[start..].iter_mut().for_each(|x| *x = f(*x)))
    }

    pub fn clip(self, [low, high]: [f64; 2]) -> Self {
        self.map(move |x| x.clamp(low, high))
    }

    /// The entries at these indices.
    pub fn entries(self, indices: impl Into<Vec<usize>>) -> Self {
        let indices = indices.into();
        self.then(move |_, out, start| {
            let end = out.len();
            indices.iter().for_each(|index| out.push(out[start + index]));
            out.drain(start..end);
        })
    }

    /// The difference from a signal of the same length.
    pub fn minus(mut self, other: Self) -> Self {
        self.needs_contact_forces |= other.needs_contact_forces;
        self.then(move |sim, out, start| {
            let middle = out.len();
            other.append(sim, out);
            let (left, right) = out[start..].split_at_mut(middle - start);
            left.iter_mut().zip(right).for_each(|(x, y)| *x -= *y);
            out.truncate(middle);
        })
    }

    /// The sum of squares.
    pub fn squares(self) -> Self {
        self.then(|_, out, start| {
            let sum = out.drain(start..).map(|x| x * x).sum();
            out.push(sum);
        })
    }

    /// The Euclidean length.
    pub fn norm(self) -> Self {
        self.squares().map(f64::sqrt)
    }
}
