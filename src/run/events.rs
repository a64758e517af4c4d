//! The metrics as a TensorBoard event file: `Event` messages in TFRecord frames.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use prost::Message;

const PREFIX: &str = "events.out.tfevents.";
const SUFFIX: &str = ".sbeed";

#[derive(Message)]
struct Event {
    #[prost(double, tag = "1")]
    wall_time: f64,
    #[prost(int64, tag = "2")]
    step: i64,
    #[prost(string, optional, tag = "3")]
    file_version: Option<String>,
    #[prost(message, optional, tag = "5")]
    summary: Option<Summary>,
}

#[derive(Message)]
struct Summary {
    #[prost(message, repeated, tag = "1")]
    value: Vec<Scalar>,
}

#[derive(Message)]
struct Scalar {
    #[prost(string, tag = "1")]
    tag: String,
    #[prost(float, optional, tag = "2")]
    simple_value: Option<f32>,
}

pub(super) struct Events {
    file: BufWriter<File>,
    /// The time of day at which `seconds` was 0, had the run never stopped.
    origin: f64,
}

impl Events {
    /// Starts a file in place of the run's earlier ones, which may hold steps that will be redone.
    pub fn create(folder: &Path, seconds_so_far: f64) -> io::Result<Self> {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if entry
                .file_name()
                .to_str()
                .is_some_and(|name| name.starts_with(PREFIX) && name.ends_with(SUFFIX))
            {
                fs::remove_file(entry.path())?;
            }
        }
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
        let file = BufWriter::new(File::create(folder.join(format!("{PREFIX}{now:.0}{SUFFIX}")))?);
        let mut events = Self { file, origin: now - seconds_so_far };
        events.frame(&Event {
            wall_time: events.origin,
            file_version: Some("brain.Event:2".to_owned()),
            ..Event::default()
        })?;
        Ok(events)
    }

    /// Adds a row of `metrics.csv`, whose first two columns are the step and the seconds.
    pub fn add(&mut self, names: &[String], row: &[Option<f64>]) -> io::Result<()> {
        let [Some(step), Some(seconds), ..] = *row else { return Ok(()) };
        let scalar = |(name, value): (&String, &Option<f64>)| {
            value.map(|x| Scalar { tag: name.clone(), simple_value: Some(x as f32) })
        };
        let summary = Summary { value: names.iter().zip(row).skip(1).filter_map(scalar).collect() };
        self.frame(&Event {
            wall_time: self.origin + seconds,
            step: step as i64,
            file_version: None,
            summary: Some(summary),
        })
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }

    fn frame(&mut self, event: &Event) -> io::Result<()> {
        let body = event.encode_to_vec();
        for part in [&(body.len() as u64).to_le_bytes()[..], &body] {
            let masked = crc32c::crc32c(part).rotate_right(15).wrapping_add(0xa282_ead8);
            self.file.write_all(part)?;
            self.file.write_all(&masked.to_le_bytes())?;
        }
        Ok(())
    }
}
