//! The state of a run as bytes, bit for bit.

mod shelf;

use candle_core::{Tensor, Var};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};
pub(crate) use shelf::{Frozen, Shelf};

/// A sequence of named values that is being either saved or loaded.
///
/// Each part of the solver has one `persist` method that names its fields to the store. It serves
/// both directions, so the two cannot disagree.
pub struct Store<'a> {
    direction: Direction<'a>,
    shelf: Option<&'a mut Shelf>,
}

enum Direction<'a> {
    Saving(&'a mut Vec<u8>),
    Loading(&'a [u8]),
}

impl<'a> Store<'a> {
    /// A store that appends to `bytes`.
    pub fn saving(bytes: &'a mut Vec<u8>) -> Self {
        Self { direction: Direction::Saving(bytes), shelf: None }
    }

    /// A store that reads what another saved.
    pub fn loading(bytes: &'a [u8]) -> Self {
        Self { direction: Direction::Loading(bytes), shelf: None }
    }

    /// The same store, but with frozen values on a shelf and only their names in the bytes.
    pub(crate) fn with_shelf(self, shelf: &'a mut Shelf) -> Self {
        shelf.turn();
        Self { shelf: Some(shelf), ..self }
    }

    /// Whether a value of this name is about to be loaded.
    pub(crate) fn comes_next(&self, name: &str) -> bool {
        matches!(self.direction, Direction::Loading(bytes) if postcard::from_bytes(bytes) == Ok(name))
    }

    /// Whether values are being overwritten.
    pub fn is_loading(&self) -> bool {
        matches!(self.direction, Direction::Loading(_))
    }

    /// Saves the value, or overwrites it with the saved one.
    pub fn value<T: Serialize + DeserializeOwned>(
        &mut self,
        name: &str,
        value: &mut T,
    ) -> Result<()> {
        match &mut self.direction {
            Direction::Saving(bytes) => {
                let saved = postcard::to_extend(&(name, &*value), &mut **bytes);
                saved.map_err(|cause| Error::Failed(format!("cannot save `{name}`: {cause}")))?;
            }
            Direction::Loading(bytes) => {
                let unreadable = |cause| Error::Input(format!("cannot load `{name}`: {cause}"));
                let (found, rest): (&str, _) =
                    postcard::take_from_bytes(bytes).map_err(unreadable)?;
                if found != name {
                    return Err(Error::Input(format!(
                        "expected `{name}` in the saved state, found `{found}`"
                    )));
                }
                (*value, *bytes) = postcard::take_from_bytes(rest).map_err(unreadable)?;
            }
        }
        Ok(())
    }

    /// The same for a large value that never changes.
    pub(crate) fn frozen<T: Serialize + DeserializeOwned>(
        &mut self,
        name: &str,
        frozen: &mut Frozen<T>,
    ) -> Result<()> {
        let Some(shelf) = self.shelf.take() else {
            if self.is_loading() {
                frozen.name = None;
            }
            return self.value(name, &mut frozen.value);
        };
        let mut file = if self.is_loading() { String::new() } else { shelf.put(frozen)? };
        self.value(name, &mut file)?;
        if self.is_loading() {
            *frozen = shelf.take(file)?;
        }
        self.shelf = Some(shelf);
        Ok(())
    }

    /// The same for numbers whose count is fixed.
    pub fn numbers(&mut self, name: &str, numbers: &mut [f32]) -> Result<()> {
        let mut saved = numbers.to_vec();
        self.value(name, &mut saved)?;
        if saved.len() != numbers.len() {
            return Err(Error::Input(format!(
                "expected {} numbers in `{name}`, found {}",
                numbers.len(),
                saved.len()
            )));
        }
        numbers.copy_from_slice(&saved);
        Ok(())
    }

    /// The same for variables of `f32`, on any device.
    pub fn variables(&mut self, name: &str, variables: &[Var]) -> Result<()> {
        for variable in variables {
            let mut numbers = variable.flatten_all()?.to_vec1()?;
            self.numbers(name, &mut numbers)?;
            if self.is_loading() {
                variable.set(&Tensor::from_vec(numbers, variable.shape(), variable.device())?)?;
            }
        }
        Ok(())
    }
}
