//! One child Python, and the messages to and from it.
//!
//! A message is a kind and a length in bytes, each a u32 in this machine's order, then the bytes.

use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use super::interpreter;
use crate::{Error, Result};

const SCRIPT: &str = include_str!("worker.py");
/// How long an idle child gets to close its environments, and a dying one to exit.
const GRACE: Duration = Duration::from_secs(2);

/// The kinds of message to a child. A reply's kind is 0, or 1 for an error's text.
#[derive(Clone, Copy)]
pub(super) enum Order {
    Describe = 0,
    Make = 1,
    Reset = 2,
    Step = 3,
}

pub(super) struct Worker {
    child: Child,
    channel: BufReader<UnixStream>,
    patience: Duration,
    reply: Vec<u8>,
    idle: bool,
}

impl Worker {
    /// The channel is the child's standard input, and what it prints goes to standard error.
    pub fn start(request: &str, patience: Duration) -> Result<Self> {
        let python = interpreter();
        let started = UnixStream::pair().and_then(|(ours, theirs)| {
            ours.set_read_timeout(Some(patience))?;
            ours.set_write_timeout(Some(patience))?;
            // In a group of its own, Ctrl-C spares it, and its own children can be ended with it.
            let child = Command::new(&python)
                .args(["-u", "-c", SCRIPT, request])
                .stdin(OwnedFd::from(theirs))
                .stdout(io::stderr())
                .process_group(0)
                .spawn()?;
            Ok(Self {
                child,
                channel: BufReader::with_capacity(1 << 16, ours),
                patience,
                reply: vec![],
                idle: true,
            })
        });
        started.map_err(|cause| {
            Error::Input(format!(
                "cannot start `{}`: {cause}; set SBEED_PYTHON to a Python that has Gymnasium",
                python.display()
            ))
        })
    }

    /// Whether the last order was answered without an error.
    pub fn is_idle(&self) -> bool {
        self.idle
    }

    pub fn send(&mut self, order: Order, numbers: &[f64]) -> Result<()> {
        self.idle = false;
        let mut message = [order as u32, 8 * numbers.len() as u32].map(u32::to_ne_bytes).concat();
        message.extend(numbers.iter().flat_map(|number| number.to_ne_bytes()));
        self.channel.get_mut().write_all(&message).map_err(|cause| self.lost(&cause))
    }

    pub fn receive(&mut self) -> Result<&[u8]> {
        let mut header = [[0; 4]; 2];
        let read = self.channel.read_exact(header.as_flattened_mut()).and_then(|()| {
            self.reply.resize(u32::from_ne_bytes(header[1]) as usize, 0);
            self.channel.read_exact(&mut self.reply)
        });
        read.map_err(|cause| self.lost(&cause))?;
        if u32::from_ne_bytes(header[0]) != 0 {
            return Err(Error::Failed(String::from_utf8_lossy(&self.reply).trim_end().to_owned()));
        }
        self.idle = true;
        Ok(&self.reply)
    }

    fn lost(&mut self, cause: &io::Error) -> Error {
        if matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) {
            let patience = self.patience;
            return Error::Failed(format!(
                "the Python environment gave no answer for {patience:?}; if it is only slow, raise `env.python_timeout`"
            ));
        }
        let waited = std::time::Instant::now();
        while matches!(self.child.try_wait(), Ok(None)) && waited.elapsed() < GRACE {
            std::thread::sleep(Duration::from_millis(5));
        }
        let status = self
            .child
            .try_wait()
            .ok()
            .flatten()
            .map_or(cause.to_string(), |status| status.to_string());
        Error::Failed(format!("the Python process died ({status})"))
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if self.idle {
            // At the end of its input the child closes its environments, and then the channel.
            let _ = self.channel.get_ref().set_read_timeout(Some(GRACE));
            let _ = self.channel.get_ref().shutdown(Shutdown::Write);
            let _ = self.channel.read(&mut [0]);
        }
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        let _ = self.child.wait();
    }
}
