//! Hands a study to Slurm: a job array with an element for each missing run, then a job that gathers.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use toml::{Table, Value};

use super::StudyFolder;
use crate::settings::plain_text;
use crate::{Error, Hardware, Result};

/// Slurm's default `MaxArraySize` allows no longer array.
const LONGEST_ARRAY: usize = 1000;
/// The options that the study's own depend on.
const RESERVED: [&str; 7] =
    ["array", "chdir", "dependency", "no-requeue", "parsable", "wait", "wrap"];

fn quote(path: &Path) -> Result<String> {
    let quoted = path.to_str().and_then(|text| shlex::try_quote(text).ok());
    Ok(quoted
        .ok_or_else(|| Error::reading(path)("this path cannot be written into a script"))?
        .into_owned())
}

/// Options go on sbatch's command line, where no shell reads them.
fn options(table: &Table) -> Result<Vec<String>> {
    let option = |(key, value): (&String, &Value)| {
        let key = key.replace('_', "-");
        let plain = key.starts_with(|c: char| c.is_ascii_lowercase())
            && key.chars().all(|c| c.is_ascii_lowercase() || c == '-');
        match value {
            _ if !plain || RESERVED.contains(&key.as_str()) => {
                Err(Error::Input(format!("`slurm.{key}` is not an option that a study can set")))
            }
            Value::Boolean(true) => Ok(format!("--{key}")),
            Value::String(_) | Value::Integer(_) => Ok(format!("--{key}={}", plain_text(value))),
            _ => Err(Error::Input(format!(
                "`slurm.{key}` must be text, a whole number or true, not {value}"
            ))),
        }
    };
    table.iter().map(option).collect()
}

impl StudyFolder {
    /// Submits the missing runs, and returns the ids of the jobs, with the one that gathers last.
    ///
    /// `program` is the `sbeed` command as the nodes see it, and `slurm` holds options for `sbatch`.
    /// Each element runs `sbeed resume`, so a job that is requeued goes on from its checkpoint.
    pub fn submit(&self, program: &Path, slurm: &Table) -> Result<Vec<String>> {
        let (options, program) = (options(slurm)?, quote(program)?);
        let root = std::path::absolute(&self.path).map_err(Error::reading(&self.path))?;
        let scripts = root.join("slurm");
        // Slurm reads a log's whole path as a pattern, in which % can be escaped and a backslash cannot.
        let logs = scripts.display().to_string().replace('%', "%%");
        if logs.contains('\\') {
            return Err(Error::reading(&root)(
                "Slurm cannot write logs to a path with a backslash",
            ));
        }
        fs::create_dir_all(&scripts).map_err(Error::writing(&scripts))?;
        let here = std::env::current_dir().map_err(Error::reading(Path::new(".")))?;
        let sbatch = |name: &str, own: &[String], body: &str| {
            let script = scripts.join(format!("{name}.sh"));
            // `gym:module:ID` imports from the folder that the command was given in.
            let text =
                format!("#!/bin/sh\nstudy={}\ncd {} || exit\n{body}", quote(&root)?, quote(&here)?);
            fs::write(&script, text).map_err(Error::writing(&script))?;
            let output = Command::new("sbatch")
                .args(["--parsable", "--requeue", "--open-mode=append", "--job-name=sbeed"])
                .args(own)
                .args(&options)
                .arg(&script)
                .stdin(Stdio::null())
                .output()
                .map_err(|cause| Error::Input(format!("cannot run sbatch: {cause}")))?;
            if !output.status.success() {
                return Err(Error::Input(
                    String::from_utf8_lossy(&output.stderr).trim().to_owned(),
                ));
            }
            Ok(String::from_utf8_lossy(&output.stdout)
                .trim()
                .split(';')
                .next()
                .unwrap_or_default()
                .to_owned())
        };

        let device = if self.hardware == Hardware::Cuda { " --device cuda" } else { "" };
        let mut jobs = vec![];
        for (index, runs) in self.missing()?.chunks(LONGEST_ARRAY).enumerate() {
            let mut body = "case $SLURM_ARRAY_TASK_ID in\n".to_owned();
            for (element, (run, steps)) in runs.iter().enumerate() {
                let folder = quote(run.path().strip_prefix(&self.path).unwrap_or(run.path()))?;
                body += &format!("{element}) run={folder} steps={steps} ;;\n");
            }
            body += &format!(
                "esac\nexec {program} resume \"$study/$run\" --steps \"$steps\" --threads \"${{SLURM_CPUS_PER_TASK:-1}}\"{device}\n"
            );
            let own =
                [format!("--array=0-{}", runs.len() - 1), format!("--output={logs}/%A_%a.log")];
            jobs.push(sbatch(&format!("runs-{index}"), &own, &body)?);
        }
        let after = (!jobs.is_empty()).then(|| format!("--dependency=afterany:{}", jobs.join(":")));
        let own: Vec<String> =
            after.into_iter().chain([format!("--output={logs}/%j.log")]).collect();
        jobs.push(sbatch("gather", &own, &format!("exec {program} report \"$study\"\n"))?);
        Ok(jobs)
    }
}
