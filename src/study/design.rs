//! What a study consists of, and the runs that this makes.

use std::collections::{BTreeMap, HashMap};

use rand::RngExt;
use sbeed_envs::{Rng, stream};
use serde::Deserialize;
use toml::{Table, Value};

use crate::settings::plain_text;
use crate::{Error, Overrides, Result, Settings};

/// The most runs in a study.
const MOST_RUNS: usize = 10_000;

/// Tasks × variants × points of a search × seeds.
#[derive(Clone, Debug, Default)]
pub struct Study {
    /// The tasks' names.
    pub tasks: Vec<String>,
    /// The seeds of every variant that has none of its own.
    pub seeds: Seeds,
    /// Other seeds for some variants, by name.
    pub own_seeds: BTreeMap<String, Seeds>,
    /// Changes for all runs.
    pub settings: Overrides,
    /// Named changes on top of those. Without any, there is one variant that changes nothing.
    pub variants: Vec<(String, Overrides)>,
    /// Keys with values to try, in every combination.
    pub grid: Vec<(String, Vec<Value>)>,
    /// Keys with values to draw. Every variant gets the same draws.
    pub random: Option<RandomSearch>,
    /// For a task, the returns that count as 0 and as 1 when tasks are pooled.
    pub scores: BTreeMap<String, [f64; 2]>,
    /// Options for `sbatch`, without their dashes.
    pub slurm: Table,
}

/// Which seeds to run.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a number of seeds, or a list of seeds")]
pub enum Seeds {
    /// So many, from the `seed` of the settings on.
    Count(usize),
    /// Exactly these.
    List(Vec<u64>),
}

impl Default for Seeds {
    fn default() -> Self {
        Self::Count(3)
    }
}

impl Seeds {
    fn count(&self) -> usize {
        match self {
            Self::Count(count) => *count,
            Self::List(seeds) => seeds.len(),
        }
    }
}

/// Points drawn at random.
#[derive(Clone, Debug, Default)]
pub struct RandomSearch {
    /// How many.
    pub samples: usize,
    /// Chooses them.
    pub seed: u64,
    /// Each key, with where its value comes from.
    pub keys: Vec<(String, Distribution)>,
}

/// Where a key's random value comes from. Real numbers are rounded to three digits.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Distribution {
    /// Evenly from `[low, high]`.
    Uniform([f64; 2]),
    /// Evenly in the logarithm.
    LogUniform([f64; 2]),
    /// A whole number from `[low, high]`.
    Integer([i64; 2]),
    /// One of these values.
    Choice(Vec<Value>),
}

impl Distribution {
    /// None if there is nothing to draw from.
    fn draw(&self, rng: &mut Rng) -> Option<Value> {
        let mut real = |[low, high]: [f64; 2], to: fn(f64) -> f64, back: fn(f64) -> f64| {
            let x = back(to(low) + (to(high) - to(low)) * rng.random::<f64>());
            let rounded: f64 = format!("{x:.2e}").parse().ok()?;
            (low <= high && x.is_finite()).then(|| Value::Float(rounded.clamp(low, high)))
        };
        match self {
            Self::Uniform(range) => real(*range, |x| x, |x| x),
            Self::LogUniform(range) => real(*range, f64::ln, f64::exp),
            Self::Integer([low, high]) => {
                (low <= high).then(|| rng.random_range(*low..=*high).into())
            }
            Self::Choice(values) => {
                (!values.is_empty()).then(|| values[rng.random_range(0..values.len())].clone())
            }
        }
    }
}

impl Study {
    /// One variant for each of these duals: `kernel`, `neural` or `none`.
    pub fn compare(
        tasks: &[impl AsRef<str>],
        duals: &[impl AsRef<str>],
        seeds: usize,
        settings: Overrides,
    ) -> Self {
        let variant = |dual: &str| (dual.to_owned(), Overrides::new().set("dual.kind", dual));
        Self {
            tasks: tasks.iter().map(|task| task.as_ref().to_owned()).collect(),
            variants: duals.iter().map(|dual| variant(dual.as_ref())).collect(),
            seeds: Seeds::Count(seeds),
            settings,
            ..Self::default()
        }
    }

    /// The settings of every run, checked against its task.
    pub fn runs(&self) -> Result<Vec<Settings>> {
        self.check_size()?;
        let variants = self.searched_variants()?;
        let (mut runs, mut opened) = (vec![], HashMap::new());
        for name in &self.tasks {
            for (label, changes, seeds) in &variants {
                let in_variant =
                    |cause| Error::Input(format!("{name}, variant `{label}`: {cause}"));
                let changes = self.settings.clone().then(changes).set("label", label.as_str());
                // Opening a task can start Python, so variants with the same options share one.
                let key = (name, changes.check_for(name).map_err(in_variant)?.env.to_string());
                if !opened.contains_key(&key) {
                    opened.insert(
                        key.clone(),
                        changes.open(name).map_err(in_variant)?.0.with_noise(Default::default())?,
                    );
                }
                let settings = changes.for_task(&opened[&key]).map_err(in_variant)?;
                let seeds = match seeds {
                    Seeds::Count(count) => (settings.seed..).take(*count).collect(),
                    Seeds::List(seeds) => seeds.clone(),
                };
                runs.extend(seeds.into_iter().map(|seed| Settings { seed, ..settings.clone() }));
            }
        }
        runs.iter().try_for_each(Settings::validate)?;
        Ok(runs)
    }

    fn seeds_of(&self, variant: &str) -> &Seeds {
        self.own_seeds.get(variant).unwrap_or(&self.seeds)
    }

    fn check_size(&self) -> Result<()> {
        let no_runs = |key: &str| {
            Error::Input(format!("the study has no runs, because `{key}` is empty or 0"))
        };
        if let Some((name, _)) = self.own_seeds.iter().find(|(_, seeds)| seeds.count() == 0) {
            return Err(Error::Input(format!("`variants.{name}.seeds` is empty or 0")));
        }
        if self.seeds.count() == 0 {
            return Err(no_runs("seeds"));
        }
        let counts = self.variants.iter().map(|(name, _)| self.seeds_of(name).count());
        // Over all variants.
        let seeds = counts.reduce(usize::saturating_add).unwrap_or(self.seeds.count());
        let samples = self.random.as_ref().map_or(1, |search| search.samples);
        let fixed = [("tasks", self.tasks.len()), ("seeds", seeds), ("random.samples", samples)];
        let factors = || {
            fixed
                .into_iter()
                .chain(self.grid.iter().map(|(key, values)| (key.as_str(), values.len())))
        };
        if let Some((name, _)) = factors().find(|(_, count)| *count == 0) {
            return Err(no_runs(name));
        }
        let runs: f64 = factors().map(|(_, count)| count as f64).product();
        if runs > MOST_RUNS as f64 {
            return Err(Error::Input(format!(
                "the study has {runs} runs, and the limit is {MOST_RUNS}"
            )));
        }
        Ok(())
    }

    /// Each variant at each point of the search, with its label and its seeds.
    fn searched_variants(&self) -> Result<Vec<(String, Overrides, &Seeds)>> {
        let mut points: Vec<Vec<(&str, Value)>> = vec![vec![]];
        if let Some(search) = &self.random {
            let rng = &mut stream(search.seed, "random search");
            points.clear();
            for _ in 0..search.samples {
                let mut point = vec![];
                for (key, distribution) in &search.keys {
                    let empty = || {
                        Error::Input(format!(
                            "`random.keys.{key}` has no value to draw: {distribution:?}"
                        ))
                    };
                    point.push((key.as_str(), distribution.draw(rng).ok_or_else(empty)?));
                }
                // A point that is drawn twice would give the same runs twice.
                if !points.contains(&point) {
                    points.push(point);
                }
            }
        }
        for (key, values) in &self.grid {
            let extend = |point: &Vec<_>| {
                values
                    .iter()
                    .map(|value| [&point[..], &[(key.as_str(), value.clone())]].concat())
                    .collect::<Vec<_>>()
            };
            points = points.iter().flat_map(extend).collect();
        }

        let unnamed = [(String::new(), Overrides::new())];
        let variants = if self.variants.is_empty() { &unnamed[..] } else { &self.variants };
        let at = |(name, changes): &(String, Overrides), point: &[(&str, Value)]| {
            let parts = point.iter().map(|(key, value)| format!("{key}={}", plain_text(value)));
            let label = (!name.is_empty())
                .then(|| name.clone())
                .into_iter()
                .chain(parts)
                .collect::<Vec<_>>()
                .join(", ");
            let changes = point
                .iter()
                .fold(changes.clone(), |changes, (key, value)| changes.set(key, value.clone()));
            (
                if label.is_empty() { "default".to_owned() } else { label },
                changes,
                self.seeds_of(name),
            )
        };
        Ok(variants
            .iter()
            .flat_map(|variant| points.iter().map(|point| at(variant, point)))
            .collect())
    }
}
