//! A task by name: the source of its copies.

use std::path::Path;
use std::sync::Arc;

use toml::Table;

use crate::batch::Copies;
use crate::options::Options;
use crate::python::Bridge;
use crate::task_file::{self, Described};
use crate::threads::Threaded;
use crate::{Batch, Env, Error, Mdp, Noise, Result, Spec, catalogue};

/// Makes one copy of a task.
pub(crate) type Maker = Arc<dyn Fn() -> Result<Box<dyn Env>> + Send + Sync>;

pub(crate) fn maker<E: Env + 'static>(
    make: impl Fn() -> Result<E> + Send + Sync + 'static,
) -> Maker {
    Arc::new(move || Ok(Box::new(make()?)))
}

#[derive(Clone)]
enum Source {
    Rust(Maker),
    Python(Arc<Bridge>),
}

/// A task that is ready to make copies of itself. Cloning it is cheap.
#[derive(Clone)]
pub struct Task {
    name: String,
    options: Table,
    spec: Spec,
    noise: Noise,
    source: Source,
    mdp: Option<Arc<Mdp>>,
}

impl Task {
    /// Opens a built-in task such as `Hopper-v5`, a `FILE.toml`, or Python's `gym:ID`.
    /// The first MuJoCo task fetches MuJoCo.
    pub fn open(name: &str) -> Result<Self> {
        Self::with_options(name, &Table::new())
    }

    /// Opens a task with options, which are named as for `gymnasium.make`.
    pub fn with_options(name: &str, options: &Table) -> Result<Self> {
        let (mut options, mut mdp) = (Options::new(options.clone()), None);
        let source = if let Some(id) = name.strip_prefix("gym:") {
            Source::Python(Arc::new(Bridge::open(id, &mut options)?))
        } else if is_file(name) {
            Source::Rust(match task_file::open(Path::new(name), &mut options)? {
                Described::Robot(make) => make,
                Described::Mdp(finite) => mdp.insert(Arc::new(finite)).clone().into_maker(),
            })
        } else {
            Source::Rust(catalogue::find(name)?(&mut options)?)
        };
        let options = options.finish(name)?;
        Ok(Self { mdp, options, ..Self::new(&Self::full_name(name), source)? })
    }

    /// A task of your own, whose copies `make` returns.
    pub fn custom<E: Env + 'static>(
        name: &str,
        make: impl Fn() -> E + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::new(name, Source::Rust(maker(move || Ok(make()))))
    }

    /// A finite MDP as a task.
    pub fn finite(name: &str, mdp: Mdp) -> Result<Self> {
        let mdp = Arc::new(mdp);
        Ok(Self { mdp: Some(mdp.clone()), ..Self::new(name, Source::Rust(mdp.into_maker()))? })
    }

    fn new(name: &str, source: Source) -> Result<Self> {
        let spec = match &source {
            Source::Rust(make) => make()?.spec(),
            Source::Python(bridge) => bridge.spec.clone(),
        };
        if let Some(fault) = spec.fault() {
            return Err(Error::Input(format!("{name}: {fault}")));
        }
        Ok(Self {
            name: name.to_owned(),
            options: Table::new(),
            spec,
            noise: Noise::default(),
            source,
            mdp: None,
        })
    }

    /// The same task with this noise, in place of any that it had.
    pub fn with_noise(&self, noise: Noise) -> Result<Self> {
        noise.validate(&self.spec.actions)?;
        Ok(Self { noise, ..self.clone() })
    }

    /// A name that opens the same task from any folder: for a file, its absolute path.
    pub fn full_name(name: &str) -> String {
        let path = is_file(name).then(|| std::fs::canonicalize(name).ok()).flatten();
        // A link can lead to a file whose name would not be taken for a task file's.
        let path = path.map(|path| path.display().to_string()).filter(|path| is_file(path));
        path.unwrap_or_else(|| name.to_owned())
    }

    /// A name for a figure or a folder: for a file, its stem.
    pub fn short_name(name: &str) -> &str {
        let stem = is_file(name).then(|| Path::new(name).file_stem()?.to_str()).flatten();
        stem.unwrap_or(name)
    }

    /// The task's [full name](Self::full_name).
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

    /// The noise that batches add.
    pub fn noise(&self) -> Noise {
        self.noise
    }

    /// The tables, if the task is a finite MDP.
    pub fn mdp(&self) -> Option<&Mdp> {
        self.mdp.as_deref()
    }

    /// Whether observations are known to be discrete, in whole or in part.
    pub fn has_discrete_observations(&self) -> bool {
        self.mdp.is_some() || matches!(&self.source, Source::Python(bridge) if bridge.discrete)
    }

    /// Whether the copies run in child processes, which each batch starts for itself.
    pub fn is_external(&self) -> bool {
        matches!(self.source, Source::Python(_))
    }

    pub(crate) fn observation_bounds(&self) -> Result<Vec<[f64; 2]>> {
        match &self.source {
            Source::Rust(make) => Ok(make()?.observation_bounds()),
            Source::Python(bridge) => Ok(bridge.observation_bounds.clone()),
        }
    }

    /// One bare copy, without the time limit or noise. A Python task has only batches.
    pub fn env(&self) -> Result<Box<dyn Env>> {
        match &self.source {
            Source::Rust(make) => make(),
            Source::Python(_) => Err(Error::Input(format!(
                "{} runs in Python, so it has no copy in Rust",
                self.name
            ))),
        }
    }

    /// `count` copies that step together on the current rayon pool. None is running yet.
    pub fn batch(&self, count: usize) -> Result<Batch> {
        if count == 0 {
            return Err(Error::Input("a batch needs at least one copy".to_owned()));
        }
        let copies: Box<dyn Copies> = match &self.source {
            Source::Rust(make) => {
                Box::new(Threaded::new((0..count).map(|_| make()).collect::<Result<_>>()?))
            }
            Source::Python(bridge) => Box::new(bridge.copies(count)?),
        };
        Ok(Batch::new(self.spec.clone(), self.noise, copies, count))
    }
}

fn is_file(name: &str) -> bool {
    !name.starts_with("gym:")
        && Path::new(name).extension().is_some_and(|end| end.eq_ignore_ascii_case("toml"))
}
