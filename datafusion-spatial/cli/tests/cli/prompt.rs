//! A shell on a pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Child;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::Sandbox;

/// Only so that a test that hangs comes to an end.
pub const PATIENCE: Duration = Duration::from_secs(120);

pub struct Prompt {
    pub child: Child,
    /// What came before the first prompt.
    pub greeting: String,
    keyboard: File,
    screen: Receiver<Vec<u8>>,
    unread: String,
}

impl Prompt {
    pub fn new(sandbox: &Sandbox) -> Self {
        Self::with_args(sandbox, &["-q", "--format", "csv"])
    }

    pub fn with_args(sandbox: &Sandbox, args: &[&str]) -> Self {
        let terminal = nix::pty::openpty(None, None).unwrap();
        let end = || terminal.slave.try_clone().unwrap();
        let mut command = sandbox.command(args);
        let child = (command.stdin(end()).stdout(end()).stderr(end()).spawn()).unwrap();
        let keyboard = File::from(terminal.master);
        let (mut output, (sender, screen)) = (keyboard.try_clone().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut bytes) {
                sender.send(bytes[..count].to_vec()).ok();
            }
        });
        let mut prompt = Self {
            child,
            greeting: String::new(),
            keyboard,
            screen,
            unread: String::new(),
        };
        prompt.greeting = prompt.wait_for_prompt();
        prompt
    }

    pub fn enter(&mut self, input: &str) {
        self.keyboard
            .write_all(format!("{input}\r").as_bytes())
            .unwrap();
    }

    /// What the shell prints for some input.
    pub fn ask(&mut self, input: &str) -> String {
        self.enter(input);
        // The line editor turns off bracketed paste when it has read its input.
        self.wait_for("\x1b[?2004l");
        self.wait_for_prompt()
    }

    pub fn wait_for_prompt(&mut self) -> String {
        let shown = self.wait_for("\x1b[?2004h");
        self.wait_for("> ");
        shown
    }

    /// Gives what came before `text`.
    pub fn wait_for(&mut self, text: &str) -> String {
        loop {
            if let Some((before, after)) = self.unread.split_once(text) {
                let before = before.to_owned();
                self.unread = after.to_owned();
                return before;
            }
            match self.screen.recv_timeout(PATIENCE) {
                Ok(bytes) => self.unread += &String::from_utf8_lossy(&bytes),
                Err(_) => panic!("{text:?} did not follow {:?}", self.unread),
            }
        }
    }
}

impl Drop for Prompt {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

pub fn press_ctrl_c(child: &Child) {
    kill(Pid::from_raw(child.id().cast_signed()), Signal::SIGINT).unwrap();
}
