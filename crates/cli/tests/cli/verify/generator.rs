//! Makes synthetic systems from a seed, each with one fault or none, and with the things that mislead in real ones.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

const MINUTES: std::ops::Range<i64> = -90..10;
/// What different sites call their latency, failures, requests, CPU and memory.
const NAMINGS: [[&str; 5]; 4] = [
    [
        "latency_ms",
        "error_ratio",
        "requests",
        "cpu_percent",
        "memory_bytes",
    ],
    [
        "RespTime(ms)",
        "FailedPct",
        "QPS",
        "CpuUsage(m)",
        "HeapUsed",
    ],
    [
        "http.server.duration",
        "5xx.fraction",
        "http.calls",
        "proc.cpu",
        "proc.rss",
    ],
    ["耗时", "错误_ratio", "请求量", "处理器", "内存"],
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    None,
    Slow,
    Failing,
    /// A surge of CPU, in a system that records nothing but CPU and memory.
    Hog,
    /// The pod is dead: it reports nothing, and its caller is refused at its address.
    Dead,
}

/// A tree of services, in which the alert fires on service 0.
pub struct System {
    pub fault: Fault,
    pub culprit: usize,
    callers: Vec<usize>,
    /// The minute at which the fault begins. The alert's window starts at 0, so an earlier one makes it late.
    onset: i64,
    /// A service whose CPU stepped up for good, long before the fault.
    stepped: usize,
    /// A service with two requests a minute, whose latency swings wildly.
    idle: usize,
    has_release_train: bool,
    naming: [&'static str; 5],
    rng: ChaCha8Rng,
}

pub fn name(service: usize) -> String {
    format!("unit{}", char::from(b'a' + service as u8))
}

impl System {
    pub fn from_seed(seed: u64, fault: Fault) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let busy = rng.random_range(5..11);
        Self {
            fault,
            culprit: rng.random_range(1..busy),
            callers: (0..=busy)
                .map(|service| rng.random_range(0..service.max(1)))
                .collect(),
            onset: rng.random_range(-20..3),
            stepped: rng.random_range(0..busy),
            idle: busy,
            has_release_train: rng.random(),
            naming: NAMINGS[rng.random_range(0..NAMINGS.len())],
            rng,
        }
    }

    pub fn services(&self) -> std::ops::Range<usize> {
        0..self.callers.len()
    }

    /// Whether a service is the culprit, or calls it through any others.
    fn suffers(&self, service: usize) -> bool {
        let caller = |own: &usize| (*own > 0).then(|| self.callers[*own]);
        std::iter::successors(Some(self.culprit), caller).any(|own| own == service)
    }

    fn fault_at(&self, minute: i64) -> Fault {
        if minute >= self.onset {
            self.fault
        } else {
            Fault::None
        }
    }

    /// The values of a service in one minute, in the order of a naming, before noise.
    fn levels(&mut self, service: usize, minute: i64) -> [f64; 5] {
        let mut levels = [
            200.0 / (1.0 + service as f64),
            0.001,
            600.0,
            5.0 + service as f64,
            4e8,
        ];
        let [latency, failures, requests, cpu, _] = &mut levels;
        if service == self.idle {
            *latency *= self.rng.random_range(0.2_f64..6.0).powi(2);
            *requests = 2.0;
        }
        if service == self.stepped && minute >= -55 {
            *cpu *= 4.0;
        }
        match self.fault_at(minute) {
            Fault::Slow if self.suffers(service) => *latency += 250.0,
            Fault::Failing | Fault::Dead if self.suffers(service) => *failures += 0.2,
            Fault::Hog if service == self.culprit => *cpu *= 25.0,
            _ => {}
        }
        levels
    }

    fn is_dead(&self, service: usize, minute: i64) -> bool {
        self.fault_at(minute) == Fault::Dead && service == self.culprit
    }

    fn metrics(&mut self) -> String {
        let mut table = "time,service,metric,value\n".to_owned();
        let unrecorded = if self.fault == Fault::Hog { 3 } else { 0 };
        for minute in MINUTES {
            for service in self.services() {
                if self.is_dead(service, minute) {
                    continue;
                }
                let levels = self.levels(service, minute);
                for (metric, level) in self.naming.into_iter().zip(levels).skip(unrecorded) {
                    let value = level * self.rng.random_range(0.93..1.07);
                    table += &format!(
                        "{},{},{metric},{value:.5}\n",
                        START + 60 * minute,
                        name(service)
                    );
                }
            }
        }
        table
    }

    fn logs(&self) -> String {
        let mut table = "time,service,host,level,message\n".to_owned();
        for minute in MINUTES {
            for service in self.services().filter(|own| !self.is_dead(*own, minute)) {
                let place = format!("{},{},10.0.0.{service}", START + 60 * minute, name(service));
                table += &format!("{place},INFO,served\n");
                if service == self.stepped {
                    table += &format!("{place},ERROR,could not export spans\n");
                }
                if self.fault_at(minute) == Fault::Dead && service == self.callers[self.culprit] {
                    table += &format!(
                        "{place},ERROR,dial tcp 10.0.0.{}:80: connection refused\n",
                        self.culprit
                    );
                }
            }
        }
        table
    }

    pub fn desk(&mut self) -> Desk {
        let desk = Desk::new();
        desk.write("metrics.csv", self.metrics());
        desk.write("logs.csv", self.logs());
        let call = |service: usize| format!("{},{}\n", name(self.callers[service]), name(service));
        desk.write(
            "dependencies.csv",
            "caller,callee\n".to_owned() + &self.services().skip(1).map(call).collect::<String>(),
        );
        if self.has_release_train {
            let release = |service| {
                format!(
                    "{},{},release\n",
                    START + 60 * self.onset - 90,
                    name(service)
                )
            };
            desk.write(
                "changes.csv",
                "time,service,description\n".to_owned()
                    + &self.services().map(release).collect::<String>(),
            );
        }
        desk
    }

    /// A case that blames a service, or else calls the alert a false alarm.
    pub fn case(&self, blamed: Option<usize>) -> Value {
        let conclusion = match blamed {
            Some(service) => json!({"object": name(service), "category": "component"}),
            None => json!({"category": "false_alarm"}),
        };
        let signal = match self.fault {
            Fault::Failing | Fault::Dead => self.naming[1],
            _ => self.naming[0],
        };
        let window = json!({"start": START, "end": START + 600});
        json!({"alert": {"object": name(0), "signal": signal, "window": window}, "conclusion": conclusion})
    }
}
