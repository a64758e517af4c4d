//! Names that tell runs apart.

use toml::Value;

use crate::{Result, Settings};

/// The keys in which some settings differ, each with its value in every one of them.
pub(crate) fn differing_settings(all: &[&Settings]) -> Result<Vec<(String, Vec<String>)>> {
    let tables = all
        .iter()
        .map(|settings| Ok(settings.keys()?.into_iter().collect()))
        .collect::<Result<Vec<toml::Table>>>()?;
    let mut keys: Vec<&String> = vec![];
    for key in tables.iter().flat_map(toml::Table::keys) {
        if !keys.contains(&key) && !["seed", "label", "task"].contains(&key.as_str()) {
            keys.push(key);
        }
    }
    let text =
        |value: Option<&Value>| value.map_or("unset".to_owned(), crate::settings::plain_text);
    let differs = |key: &&String| tables.iter().any(|table| table.get(*key) != tables[0].get(*key));
    Ok(keys
        .into_iter()
        .filter(differs)
        .map(|key| (key.clone(), tables.iter().map(|table| text(table.get(key))).collect()))
        .collect())
}

/// Groups items by a key, in the order in which the keys first appear.
pub(super) fn grouped<T, K: PartialEq>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let mut groups: Vec<(K, Vec<T>)> = vec![];
    for item in items {
        let own = key(&item);
        match groups.iter_mut().find(|(known, _)| *known == own) {
            Some((_, group)) => group.push(item),
            None => groups.push((own, vec![item])),
        }
    }
    groups.into_iter().map(|(_, group)| group).collect()
}

/// A run's own label, and where that does not set it apart, the settings that do.
pub(super) fn labels(variants: &[&Settings]) -> Result<Vec<String>> {
    let mut labels = vec![String::new(); variants.len()];
    for alike in grouped(0..variants.len(), |&index| &variants[index].label) {
        let differing =
            differing_settings(&alike.iter().map(|&index| variants[index]).collect::<Vec<_>>())?;
        for (place, &index) in alike.iter().enumerate() {
            let own = Some(variants[index].label.clone()).filter(|label| !label.is_empty());
            let values = differing.iter().map(|(key, values)| format!("{key}={}", values[place]));
            labels[index] = own.into_iter().chain(values).collect::<Vec<_>>().join(", ");
            if labels[index].is_empty() {
                labels[index] = format!("{:?}", variants[index].dual.kind).to_lowercase();
            }
        }
    }
    Ok(labels)
}
