//! A task by name: the source of its copies.

use std::sync::Arc;

use toml::Table;

use crate::options::Options;
use crate::threads::Threaded;
use crate::{Batch, Env, Error, Result, Spec, catalogue};

/// Makes one copy of a task.
pub(crate) type Maker = Arc<dyn Fn() -> Result<Box<dyn Env>> + Send + Sync>;

pub(crate) fn maker<E: Env + 'static>(
    make: impl Fn() -> Result<E> + Send + Sync + 'static,
) -> Maker {
    Arc::new(move || Ok(Box::new(make()?)))
}

/// A task that is ready to make copies of itself. Cloning it is cheap.
#[derive(Clone)]
pub struct Task {
    name: String,
    options: Table,
    spec: Spec,
    make: Maker,
}

impl Task {
    /// Opens a task by its name, such as `Hopper-v5`. The first MuJoCo task fetches MuJoCo.
    pub fn open(name: &str) -> Result<Self> {
        Self::with_options(name, &Table::new())
    }

    /// Opens a task with options, which are named as for `gymnasium.make`.
    pub fn with_options(name: &str, options: &Table) -> Result<Self> {
        let mut options = Options::new(options.clone());
        let make = catalogue::find(name)?(&mut options)?;
        Self::new(name, options.finish(name)?, make)
    }

    /// A task of your own, whose copies `make` returns.
    pub fn custom<E: Env + 'static>(
        name: &str,
        make: impl Fn() -> E + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::new(name, Table::new(), maker(move || Ok(make())))
    }

    fn new(name: &str, options: Table, make: Maker) -> Result<Self> {
        let spec = make()?.spec();
        if spec.observations == 0 || spec.actions.size() == 0 || spec.time_limit == 0 {
            let needs = "at least one observation, one action and one step";
            return Err(Error::Input(format!("{name} needs {needs}, but has {spec:?}")));
        }
        Ok(Self { name: name.to_owned(), options, spec, make })
    }

    /// The name that the task was opened by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// All of the task's options, defaults included.
    pub fn options(&self) -> &Table {
        &self.options
    }

    /// The sizes and bounds.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// One bare copy, without the time limit.
    pub fn env(&self) -> Result<Box<dyn Env>> {
        (self.make)()
    }

    /// `count` copies that step together on the current rayon pool. None is running yet.
    pub fn batch(&self, count: usize) -> Result<Batch> {
        if count == 0 {
            return Err(Error::Input("a batch needs at least one copy".to_owned()));
        }
        let envs = (0..count).map(|_| self.env()).collect::<Result<_>>()?;
        Ok(Batch::new(self.spec.clone(), Box::new(Threaded::new(envs)), count))
    }
}
