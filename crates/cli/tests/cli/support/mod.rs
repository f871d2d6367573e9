pub mod help;
mod mock;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

pub use mock::{Mock, Reply, Request};
use serde_json::{Value, json};
use sqlx::{Connection, SqliteConnection};

/// A temporary folder with its own store, in which a test runs the binary.
pub struct Desk {
    folder: tempfile::TempDir,
    pub env: Vec<(&'static str, &'static str)>,
}

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            status: output.status.code().unwrap_or(-1),
            out: String::from_utf8_lossy(&output.stdout).into_owned(),
            err: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl Desk {
    pub fn new() -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
            env: vec![("SECRET", SECRET)],
        }
    }

    /// A desk with a `history.csv` of `findings` rows.
    pub fn with_history(findings: usize) -> Self {
        let desk = Self::new();
        desk.write("history.csv", history(findings));
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn configure(&self, config: Value) {
        self.write("probative.yaml", config.to_string());
    }

    /// Works on the desk's store directly.
    pub fn sql<T>(&self, work: impl AsyncFnOnce(&mut SqliteConnection) -> T) -> T {
        let store = self.path("store.db");
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let connecting = SqliteConnection::connect(store.to_str().unwrap());
            let mut connection = connecting.await.unwrap();
            let result = work(&mut connection).await;
            connection.close().await.unwrap();
            result
        })
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_probative"));
        command
            .args(shell_words::split(arguments).unwrap())
            .current_dir(self.folder.path())
            .env_clear();
        command
            .env("PATH", std::env::var("PATH").unwrap())
            .env("PROBATIVE_STORE", self.path("store.db"))
            .envs(self.env.clone());
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn feed(&self, arguments: &str, input: &str) -> Ran {
        let mut child = self.command(arguments).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let input = input.to_owned();
        std::thread::spawn(move || stdin.write_all(input.as_bytes()));
        Ran::from(child.wait_with_output().unwrap())
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.feed(arguments, "")
    }

    #[track_caller]
    pub fn ok(&self, arguments: &str) -> String {
        let ran = self.run(arguments);
        assert_eq!(ran.status, 0, "{arguments}\n{}", ran.err);
        ran.out
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{arguments} --format json"))).unwrap()
    }

    #[track_caller]
    pub fn lines(&self, arguments: &str) -> Vec<Value> {
        json_lines(&self.ok(arguments))
    }

    /// Checks the exit status, and that standard error holds each of `words`.
    #[track_caller]
    pub fn fails(&self, arguments: &str, status: i32, words: &[&str]) -> Ran {
        let ran = self.run(arguments);
        assert_eq!(ran.status, status, "{arguments}\n{}", ran.err);
        for word in words {
            assert!(ran.err.contains(word), "no {word:?} in: {}", ran.err);
        }
        assert!(!ran.err.contains(SECRET), "{}", ran.err);
        ran
    }
}

pub const SECRET: &str = "s3cr3t-of-the-test";
/// The Unix time of 2026-01-01T00:00:00Z.
pub const NEW_YEAR: i64 = 1_767_225_600;

/// A path from the top of the repository.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(path)
}

/// Puts the keys of `more`, if it has any, into `object`.
pub fn merge(object: &mut Value, more: &Value) {
    for (key, value) in more.as_object().into_iter().flatten() {
        object[key] = value.clone();
    }
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

pub fn iso(seconds: i64) -> String {
    jiff::Timestamp::from_second(seconds).unwrap().to_string()
}

/// Every other synthetic finding is an attack, and its rule says so.
pub fn label_of(number: usize) -> &'static str {
    match number % 4 {
        1 => "false_positive",
        3 => "benign_true_positive",
        _ => "true_positive",
    }
}

/// A history with one finding a day, so that each is a group of its own.
pub fn history(findings: usize) -> String {
    let row = |n: usize| {
        format!(
            "F{n:04},{},{},R{},host-{n},10.0.{}.1\n",
            iso(NEW_YEAR + 86_400 * n as i64),
            label_of(n),
            n % 4,
            n % 7
        )
    };
    "finding_id,closed_at,disposition,rule_id,host,src\n".to_owned()
        + &(0..findings).map(row).collect::<String>()
}

pub fn number_of(request: &Request) -> usize {
    request.json()["finding"]["finding_id"].as_str().unwrap()[1..]
        .parse()
        .unwrap()
}

pub fn right_answer(request: &Request) -> Reply {
    Reply::json(json!({"verdict": label_of(number_of(request)), "confidence": 0.95}))
}

pub fn value(figure: &Value) -> f64 {
    figure["value"]
        .as_f64()
        .unwrap_or_else(|| panic!("no value in {figure}"))
}

#[track_caller]
pub fn wait_until(is_so: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(
            started.elapsed() < Duration::from_secs(120),
            "it never happened"
        );
        std::thread::sleep(Duration::from_millis(5));
    }
}
