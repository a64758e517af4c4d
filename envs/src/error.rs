//! What can go wrong with a task.

/// A result whose error is this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a task could not be opened or stepped.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A name, an option or a file is wrong, or something that the task needs is missing.
    #[error("{0}")]
    Input(String),
    /// The task opened, and then failed while it ran.
    #[error("{0}")]
    Failed(String),
}

/// The end of a message about an unknown name: the nearest known name, or else all of them.
pub fn suggestion<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> String {
    let known: Vec<S> = known.into_iter().collect();
    let known: Vec<&str> = known.iter().map(S::as_ref).collect();
    let name = name.to_lowercase();
    let likeness = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        // People leave out a key's section or a task's version.
        let whole_and_parts = candidate.split(['.', '-']).chain([candidate.as_str()]);
        whole_and_parts
            .map(|part| strsim::normalized_damerau_levenshtein(&name, part))
            .fold(0.0, f64::max)
    };
    let nearest = known.iter().rev().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    match nearest {
        Some(nearest) if likeness(nearest) >= 0.5 => format!("did you mean `{nearest}`?"),
        Some(_) => format!("choose from {}", known.join(", ")),
        None => "there are none".to_owned(),
    }
}
