//! How the fold scales: its rate beside Node's bare `JSON.parse`, its cost per event as things
//! grow, and its memory. Times are CPU time, the least of several alternating runs.
//!
//! It needs `node`, and Linux for the memory figures. With the argument `nodes`, it prints only the
//! last table, which takes seconds. With `rate NAME` or `growth NAME`, it prints that table for the logs
//! whose names begin so.

mod backlogs;
mod growths;
mod logs;

use std::{
    env,
    error::Error,
    fs::{self, File},
    io::{BufRead, BufReader},
    path::Path,
    process::Command,
};

use backlogs::BACKLOGS;
use foldgate_projection::{
    Entry, Fold, Limits, Origin, Publication, Registry, Selection, Viewer, Window,
};
use growths::GROWTHS;
use logs::{Shape, VOCABULARIES, Vocabulary, log};
use rustix::time::{ClockId, clock_gettime};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const EVENTS: usize = 1_000_000;
/// Node cannot read a much larger file as one string.
const MOST_BYTES: usize = 400_000_000;
const RUNS: usize = 5;
/// Tokens come in bursts, and a frame at the default cadence holds about this many.
const EVENTS_PER_FRAME: usize = 4;

/// Prints the nanoseconds per line of its second pass, when the engine is warm.
const NODE_SCRIPT: &str = r#"
    const lines = require("fs").readFileSync(process.argv[1], "utf8").trimEnd().split("\n");
    const pass = () => {
      const before = process.cpuUsage();
      for (const line of lines) JSON.parse(line);
      const { user, system } = process.cpuUsage(before);
      return ((user + system) * 1000) / lines.length;
    };
    pass();
    console.log(pass());
"#;

fn main() -> Result {
    let chosen = || {
        let name = env::args().nth(2).filter(|name| name != "--bench").unwrap_or_default();
        VOCABULARIES.into_iter().filter(move |it| format!("{it:?}").starts_with(&name))
    };
    match env::args().nth(1).as_deref() {
        Some("rate") => report_rate(chosen()),
        Some("growth") => {
            report_growth(chosen());
            Ok(())
        }
        Some("--bench") => report(),
        Some("nodes") => {
            report_nodes();
            Ok(())
        }
        Some("--memory") => print_memory(&env::args().nth(2).ok_or("no log was named")?),
        // `cargo test --all-targets` runs benchmarks too, with no flag and no optimisation.
        _ => Ok(()),
    }
}

fn report() -> Result {
    report_rate(VOCABULARIES.into_iter())?;
    report_growth(VOCABULARIES.into_iter());
    report_backlogs();
    report_nodes();
    Ok(())
}

/// A million, or as many as fit in [`MOST_BYTES`].
fn events_of(vocabulary: Vocabulary) -> usize {
    let sample = log(vocabulary, Shape::of(1));
    EVENTS.min(MOST_BYTES / (sample.len() / sample.lines().count()))
}

fn report_rate(vocabularies: impl Iterator<Item = Vocabulary>) -> Result {
    println!("Folding {EVENTS} events or {MOST_BYTES} bytes, parsing included\n");
    println!(
        "| Log | Bytes an event | Foldgate, events/s | Node JSON.parse, events/s | Ratio | Memory after |"
    );
    println!("|---|---|---|---|---|---|");
    for vocabulary in vocabularies {
        let log = log(vocabulary, Shape::of(events_of(vocabulary)));
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, &log)?;
        let (mut ours, mut node) = (f64::MAX, f64::MAX);
        for _ in 0..RUNS {
            ours = ours.min(nanos_per_event(&log, false));
            node =
                node.min(number_from(Command::new("node").args(["-e", NODE_SCRIPT]), file.path())?);
        }
        let memory = number_from(Command::new(env::current_exe()?).arg("--memory"), file.path())?;
        println!(
            "| {vocabulary:?} | {} | {:.0}k | {:.0}k | {:.2}x | {:.1} MB |",
            log.len() / log.lines().count(),
            1e6 / ours,
            1e6 / node,
            node / ours,
            memory / 1e6,
        );
    }
    Ok(())
}

fn report_growth(vocabularies: impl Iterator<Item = Vocabulary>) {
    println!("\nNanoseconds an event, before and after growing tenfold\n");
    println!("| Log | What grows | Replay | Live, a frame every {EVENTS_PER_FRAME} events |");
    println!("|---|---|---|---|");
    for vocabulary in vocabularies {
        let events = events_of(vocabulary);
        let base = Shape::of(events / 10);
        let pairs = [
            ("log", base, Shape::of(events)),
            (
                "message, 2k to 20k tokens",
                Shape { tokens_per_message: 2_000, ..base },
                Shape { tokens_per_message: 20_000, ..base },
            ),
            (
                "turn, 50 to 500 steps",
                Shape { steps_per_turn: 50, ..base },
                Shape { steps_per_turn: 500, ..base },
            ),
        ];
        for (name, small, large) in pairs {
            let logs = [log(vocabulary, small), log(vocabulary, large)];
            let [replay, live] = [false, true].map(|live| compare(&logs, live));
            println!("| {vocabulary:?} | {name} | {replay} | {live} |");
        }
    }
}

fn report_backlogs() {
    println!("\nNanoseconds an event, with 500 and with 5,000 left open\n");
    println!(
        "| What is open | Replay | Live, a frame every {EVENTS_PER_FRAME} events if one is due |"
    );
    println!("|---|---|---|");
    for (name, log) in BACKLOGS {
        let logs = [log(500), log(5_000)];
        let [replay, live] = [false, true].map(|live| compare(&logs, live));
        println!("| {name} | {replay} | {live} |");
    }
}

fn report_nodes() {
    println!("\nNanoseconds an event, for 500 and for 5,000 changes to one node\n");
    println!("| What changes | Replay | Live, a frame every {EVENTS_PER_FRAME} events |");
    println!("|---|---|---|");
    for (name, log) in GROWTHS {
        let logs =
            [500, 5_000].map(|count| log(count).iter().map(|event| format!("{event}\n")).collect());
        let [replay, live] = [false, true].map(|live| compare(&logs, live));
        println!("| {name} | {replay} | {live} |");
    }
}

fn compare(logs: &[String; 2], live: bool) -> String {
    let mut least = [f64::MAX; 2];
    for (index, log) in logs.iter().enumerate().cycle().take(2 * RUNS) {
        least[index] = least[index].min(nanos_per_event(log, live));
    }
    format!("{:.0} to {:.0}, {:.2}x", least[0], least[1], least[1] / least[0])
}

fn empty_fold() -> Fold {
    Fold::new("bench", Registry::built_in(), Limits::default())
}

fn push(fold: &mut Fold, event: &str) {
    assert_eq!(fold.push(Entry::new(Origin::Line(1), Some(event.as_bytes()))), None);
}

fn nanos_per_event(log: &str, live: bool) -> f64 {
    let events: Vec<_> = log.lines().collect();
    let mut fold = empty_fold();
    let open = || Viewer::open(&mut fold, Selection::default(), Window::Newest(50), None).0;
    let mut viewer = live.then(open);
    let (start, mut revision) = (cpu_nanos(), 0);
    for (frame, burst) in (0..).zip(events.chunks(EVENTS_PER_FRAME)) {
        burst.iter().for_each(|event| push(&mut fold, event));
        if let Some(viewer) = &mut viewer {
            if fold.urgency(Selection::default(), revision) > Some(Publication::None) {
                viewer.poll(&mut fold);
                revision = fold.revision();
            }
            fold.tidy(frame * 33);
        }
    }
    let spent = cpu_nanos() - start;
    assert_eq!(fold.position(), events.len() as u64);
    spent / events.len() as f64
}

fn cpu_nanos() -> f64 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

/// Prints the resident bytes of a whole process that has folded the log and done nothing else.
fn print_memory(path: &str) -> Result {
    let mut fold = empty_fold();
    for event in BufReader::new(File::open(path)?).lines() {
        push(&mut fold, &event?);
    }
    let status = fs::read_to_string("/proc/self/status")?;
    let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
    println!("{}", resident.ok_or("no VmRSS")?.trim().parse::<u64>()? * 1024);
    Ok(())
}

fn number_from(command: &mut Command, log: &Path) -> Result<f64> {
    let program = command.get_program().display().to_string();
    let output = command.arg(log).output().map_err(|error| format!("{program}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{program}: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}
