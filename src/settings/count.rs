//! Counts of steps as people write them.

use serde::{Deserialize, Deserializer, de};
use toml::Value;

/// Reads `1000000`, `1_000_000`, `1e6`, `500k`, `1.5M` and the like.
pub fn parse_count(text: &str) -> Result<u64, String> {
    let number = text.trim().replace('_', "");
    // As an exponent, so that 1.1k is exactly 1100.
    let number = match (number.strip_suffix(['k', 'K']), number.strip_suffix(['M', 'm'])) {
        (Some(thousands), _) => format!("{thousands}e3"),
        (_, Some(millions)) => format!("{millions}e6"),
        _ => number,
    };
    match number.parse::<f64>() {
        Ok(count) if count.fract() == 0.0 && (0.0..=1e15).contains(&count) => Ok(count as u64),
        _ => Err(format!(
            "`{text}` is not a whole number up to 1e15, such as 500000, 500k, 1M or 1e6"
        )),
    }
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<u64, D::Error> {
    let count = match Value::deserialize(from)? {
        Value::String(text) => parse_count(&text),
        other => parse_count(&other.to_string()),
    };
    count.map_err(de::Error::custom)
}
