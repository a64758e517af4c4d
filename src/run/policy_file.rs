//! `policy.safetensors`: an agent on disk. docs/runs.md gives the format.

use std::collections::HashMap;
use std::path::Path;

use candle_core::{Device, Tensor, Var};
use safetensors::SafeTensors;
use sbeed_envs::Actions;
use serde::{Deserialize, Serialize};

use crate::moments::Moments;
use crate::networks::{Mlp, Network};
use crate::settings::{NetworkSettings, Settings};
use crate::{Agent, Error, Result, files};

const FORMAT: u32 = 1;
/// The one key of the metadata. With several, their order and so the file's bytes would vary.
const HEADER: &str = "sbeed";

/// TOML and not JSON, because an action's bound can be infinite.
#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    observations: usize,
    actions: Actions,
    network: NetworkSettings,
    /// Which of `policy` and `value` have a network that `network` does not describe.
    custom: Vec<String>,
}

#[derive(Deserialize)]
struct Version {
    format: u32,
}

impl Agent {
    /// Writes the agent to a file, replacing what was there.
    pub fn save(&self, path: &Path) -> Result<()> {
        files::write_atomically(path, &self.to_bytes()?)
    }

    /// Reads an agent that was saved on any device.
    pub fn load(path: &Path, device: &Device) -> Result<Self> {
        Self::load_with(path, device, None, None)
    }

    /// The same for an agent with networks of your own. Pass new ones of the same make, to be filled.
    pub fn load_with(
        path: &Path,
        device: &Device,
        policy: Option<Box<dyn Network>>,
        value: Option<Box<dyn Network>>,
    ) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(Error::reading(path))?;
        Self::from_bytes(&bytes, device, [policy, value])
            .map_err(|cause| Error::reading(path)(format!("not a usable policy: {cause}")))
    }

    fn named_variables(&self) -> impl Iterator<Item = (String, Var)> {
        let named = |name, variables: Vec<Var>| {
            variables
                .into_iter()
                .enumerate()
                .map(move |(index, variable)| (format!("{name}.{index}"), variable))
        };
        named("policy", self.policy.variables()).chain(named("value", self.value.variables()))
    }

    pub(crate) fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut tensors: Vec<(String, Tensor)> =
            self.named_variables().map(|(name, variable)| (name, variable.into_inner())).collect();
        for (name, moments) in [("observations", &self.observations), ("returns", &self.returns)] {
            for (part, values) in [
                ("count", &vec![moments.count]),
                ("mean", &moments.mean),
                ("variance", &moments.variance),
            ] {
                tensors.push((
                    format!("{name}.{part}"),
                    Tensor::new(values.as_slice(), &Device::Cpu)?,
                ));
            }
        }
        let header = Header {
            format: FORMAT,
            observations: self.observations.mean.len(),
            actions: self.actions.clone(),
            network: self.network.clone(),
            custom: self.custom.clone(),
        };
        let header = toml::to_string(&header).map_err(|cause| Error::Failed(cause.to_string()))?;
        let metadata = HashMap::from([(HEADER.to_owned(), header)]);
        safetensors::serialize(tensors, Some(metadata))
            .map_err(|cause| Error::Failed(cause.to_string()))
    }

    fn from_bytes(
        bytes: &[u8],
        device: &Device,
        own: [Option<Box<dyn Network>>; 2],
    ) -> Result<Self, Box<dyn std::error::Error>> {
        let (_, metadata) = SafeTensors::read_metadata(bytes)?;
        let header = metadata
            .metadata()
            .as_ref()
            .and_then(|keys| keys.get(HEADER))
            .ok_or("sbeed did not write it")?;
        let Version { format } = toml::from_str(header)?;
        if format != FORMAT {
            return Err(
                format!("its format is {format}, and this release reads format {FORMAT}").into()
            );
        }
        let header: Header = toml::from_str(header)?;
        let tensors = candle_core::safetensors::load_buffer(bytes, &Device::Cpu)?;
        let tensor = |name: &str| tensors.get(name).ok_or(format!("it has no tensor `{name}`"));
        let moments = |name: &str, size: usize| -> Result<Moments, Box<dyn std::error::Error>> {
            let part = |part: &str, size: usize| -> Result<Vec<f64>, Box<dyn std::error::Error>> {
                Ok(tensor(&format!("{name}.{part}"))?.reshape(size)?.to_vec1()?)
            };
            Ok(Moments {
                count: part("count", 1)?[0],
                mean: part("mean", size)?,
                variance: part("variance", size)?,
            })
        };
        let (observations, returns) =
            (moments("observations", header.observations)?, moments("returns", 1)?);
        Settings { network: header.network.clone(), ..Settings::default() }.validate()?;
        if let Some(fault) = header.actions.fault() {
            return Err(fault.into());
        }
        let Header { observations: size, actions, network, .. } = &header;
        let blank = |outputs, _, _: &str| Mlp::blank(*size, &network.hidden, outputs, device);
        let mut agent = Self::with_networks(*size, actions, network, device, blank)?;
        for ((name, place), own) in
            [("policy", &mut agent.policy.network), ("value", &mut agent.value)]
                .into_iter()
                .zip(own)
        {
            match own {
                Some(network) => *place = network,
                None if header.custom.iter().any(|part| part == name) => {
                    return Err(format!(
                        "its {name} is a program's own network, so it needs `Agent::load_with`"
                    )
                    .into());
                }
                None => {}
            }
        }
        for (name, variable) in agent.named_variables() {
            variable.set(&tensor(&name)?.to_device(device)?)?;
        }
        Ok(Self { observations, returns, custom: header.custom, ..agent })
    }
}
