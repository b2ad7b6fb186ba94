//! `foldgate project`, and the forms of saved log that it shares with `publish`.

use std::{io::Write, process::Stdio};

use serde_json::{Value, json};

use crate::support::{events::*, foldgate, saved::*};

const TEXT: &str = "Zoë said \"}]\" \\ 🦀";
const HEADER: &str = r#"{"type":"session","version":0,"id":"s1"}"#;
const PACKED_ROW: &str =
    r#"{"type":"text-chunks","data":{"index":0,"dt":[5,5],"texts":["a","b","c"]}}"#;

fn log() -> Vec<Value> {
    let mut log = turn("Who spoke?", &["Zoë said ", "\"}]\" \\", " 🦀"]);
    log.insert(3, event("todo/write", json!({ "todos": [{ "content": "Ask" }] })));
    log
}

fn indented(value: &Value) -> String {
    serde_json::to_string_pretty(value).unwrap()
}

#[test]
fn every_form_of_a_log_gives_the_same_view() {
    let (log, plain) = (log(), lines(&log()));
    let each = |write: &dyn Fn(&Value) -> String| log.iter().map(write).collect::<String>();
    let utf16 = |bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{feff}{plain}").encode_utf16().flat_map(bytes).collect()
    };
    let capture = each(&|event| format!("event: e\nid: 1\ndata: {event}\n\n: quiet\n\n"));
    let forms: Vec<(&str, Vec<u8>)> = vec![
        ("BOM", format!("\u{feff}{plain}").into()),
        ("UTF-16LE", utf16(u16::to_le_bytes)),
        ("UTF-16BE", utf16(u16::to_be_bytes)),
        ("CRLF", plain.replace('\n', "\r\n").into()),
        ("CR", plain.replace('\n', "\r").into()),
        ("blank lines", plain.replace('\n', " \n\n\t\n  ").into()),
        ("no final newline", plain.trim_end().into()),
        ("header", format!("{HEADER}\n{plain}").into()),
        ("zstd", plain.split_inclusive('\n').flat_map(zstd_frame).collect()),
        ("array", json!(log).to_string().into()),
        ("indented array", indented(&json!(log)).replace('\n', "\r\n").into()),
        ("indented events", each(&|event| indented(event) + "\n").into()),
        ("SSE", format!("retry: 5\n\n{capture}data: [DONE]\n\n").into()),
        ("SSE with CRLF", capture.replace('\n', "\r\n").into()),
        ("SSE with no blanks", each(&|event| format!("data:{event}\n")).into()),
        (
            "SSE with data on many lines",
            each(&|event| format!("data: {}\n\n", indented(event).replace('\n', "\n:\ndata: ")))
                .into(),
        ),
    ];
    let expected = SavedFile::new(&plain).project(&[]);
    assert_eq!((expected.view().text(), expected.view().position), (TEXT.into(), 10));
    for (form, bytes) in forms {
        let piped = run(&["project", "-", "--targets", ALL_TARGETS], &bytes);
        for ran in [SavedFile::new(&bytes).project(&[]), piped] {
            assert_eq!((&*ran.stderr, &ran.stdout), ("", &expected.stdout), "{form}");
        }
    }
}

#[test]
fn a_captures_last_line_may_end_its_response() {
    let chunk = r#"data: {"id":"a","choices":[{"delta":{"content":"Hi"}}]}"#;
    let cases = [
        ("data: [DONE]", "completed"),
        (r#"error: {"error":{"message":"Full"}}"#, "error"),
        (r#"error: {"code":500,"message":"Full"}"#, "error"),
        ("error: Full\n\ndata: [DONE]", "error"),
    ];
    for (last, reason) in cases {
        let ran = SavedFile::new(format!("{chunk}\n\n{last}\n\n")).project(&[]);
        assert_eq!(ran.view().position, 2, "{last}");
        assert!(ran.stdout.contains(&format!(r#""{reason}""#)), "{last}");
        assert_eq!(ran.stdout.contains("Full"), reason == "error", "{last}");
    }
}

#[test]
fn a_bad_line_is_named_and_spoils_only_itself() {
    let (first, last) = (prompt("first"), prompt("last"));
    let cut = r#"{"type":"user/message","data":{"content":"#;
    let cases: [(Vec<u8>, &str); 9] = [
        (format!("{first}\r\n\r\nstarting up\r\n{last}").into(), "line 3 is not JSON"),
        (
            format!("{first}\n{}\n{last}", r#"{"type":"turn/end","seq":"1"}"#).into(),
            "line 2 has a seq that is not",
        ),
        (format!("[INFO] up\n{first}\n{last}\n").into(), "line 1 is not JSON"),
        (format!("{cut}\n{first}\n{last}\n").into(), "line 1 is not JSON"),
        (format!("{first}\n{cut}\"Hel\n{last}\n").into(), "line 2 is not JSON"),
        (format!("[\n {first},\n {cut}\n {last}\n]").into(), "line 3 is not JSON"),
        (
            format!("[{first},\n7, {last}]").into(),
            "line 2 is not an object, or has a type that is not a string",
        ),
        (format!("data: {first}\n\ndata: {cut}\n\ndata: {last}\n\n").into(), "line 3 is not JSON"),
        (
            [format!("{first}\n{cut}\"").as_bytes(), b"\xE9", format!("\"}}}}\n{last}").as_bytes()]
                .concat(),
            "line 2 is not UTF-8",
        ),
    ];
    for (bytes, warning) in cases {
        let ran = SavedFile::new(bytes).project(&[]).succeeds_saying(warning);
        assert_eq!(ran.stderr.lines().count(), 1, "{ran:?}");
        assert_eq!(ran.view().prompts(), ["first", "last"], "{warning}");
        assert_eq!(ran.view().notices(), ["bad-event"]);
    }
}

#[test]
fn a_torn_ending_is_skipped_with_a_warning() {
    let (whole, next) = (lines(&[prompt("whole")]), prompt("torn").to_string());
    let frame = zstd_frame(&next);
    let cases: [(Vec<u8>, &str); 4] = [
        (format!("{whole}{}", &next[..30]).into(), "inside the event on line 2"),
        (format!("data: {whole}\ndata: {}", &next[..30]).into(), "inside the event on line 3"),
        (format!("[{whole},").into(), "inside its array"),
        ([&zstd_frame(&whole), &frame[..8]].concat(), "inside a zstd frame"),
    ];
    for (bytes, warning) in cases {
        let view = SavedFile::new(bytes).project(&[]).succeeds_saying(warning).view();
        assert_eq!((view.prompts(), view.position), (vec!["whole"], 1));
    }
}

#[test]
fn a_file_that_is_no_log_is_an_error() {
    for text in ["", "[]", "name,age\nx,7\n", "{\"a\":1}\n", "{\"type\":\"other\"}\n", HEADER] {
        let ran = SavedFile::new(text).project(&[]).fails_saying("is recognised");
        assert_eq!(ran.stdout, "");
    }
    run(&["project", "no-such.jsonl"], b"").fails_saying("cannot read no-such.jsonl: No such");
    let corrupt = [&zstd_frame(&lines(&log()))[..], b"not a frame"].concat();
    SavedFile::new(corrupt).project(&[]).fails_saying("past line 11");
}

#[test]
fn a_capture_of_bedrocks_binary_stream_is_named_as_that() {
    let frame = b"\0\0\0\x44\0\0\0\x1b\x7f\x11\x02\x9c\x0b:event-type\x07\0\x0cmessageStart{\"role\":\"assistant\"}";
    let ran = SavedFile::new(frame).project(&[]).fails_saying("binary event stream");
    assert_eq!((&*ran.stdout, ran.stderr.lines().count()), ("", 1));
}

#[test]
fn a_header_is_no_event_and_a_packed_row_is_several() {
    let file =
        SavedFile::new(format!("{HEADER}\n{}\n{PACKED_ROW}\n{}\n", prompt("Hi"), token("d")));
    for (events, position, text) in [(0, 0, ""), (1, 1, ""), (3, 3, "ab"), (9, 5, "abcd")] {
        let view = file.project(&["--events", &events.to_string()]).view();
        assert_eq!((view.position, view.text()), (position, text.into()));
    }
}

#[test]
fn late_events_take_their_place_and_a_hole_is_shown() {
    let (events, text) = tokens("w", 0..20);
    let mut events = numbered(events);
    let late = events.remove(2);
    let config = SavedFile::new("max-gap-entries = 3");
    let file = SavedFile::new(lines(&events));
    assert_eq!(file.project(&[]).view().notices(), ["gap"]);

    events.extend([late.clone(), late]);
    let piped = run(&["project", "-", "--config", config.path()], lines(&events).as_bytes());
    for ran in [SavedFile::new(lines(&events)).project(&["--config", config.path()]), piped] {
        assert_eq!((ran.view().text(), ran.view().notices()), (text.clone(), vec![]));
    }
}

#[test]
fn the_config_file_gives_plugins_and_limits() {
    let config = SavedFile::new(
        "max-event-size = '200 B'\n[[plugin]]\nkind = 'job'\nid = '/id'\nstart = ['queued']\n\
         set = { name = '/name' }",
    );
    let job = json!({ "type": "queued", "id": 1, "name": "build" });
    let events = [prompt(&"x".repeat(200_000)), job];
    for text in [lines(&events), json!(events).to_string()] {
        let ran = SavedFile::new(text).project(&["--config", config.path()]);
        let view = ran.succeeds_saying("line 1 is over the limit of 200 bytes").view();
        assert_eq!((view.data("job"), view.position), (vec![&json!({ "name": "build" })], 2));
    }
}

#[test]
fn a_bad_setting_says_what_it_takes() {
    for (text, advice) in [
        ("max-event-size = 'large'", "a size, such as"),
        ("gap-wait = 2", "a duration, such as"),
        ("max-nesting = 'deep'", "a whole number"),
        ("# Settings\rgap-wait = '2s'", "line 1: unexpected character"),
    ] {
        let config = SavedFile::new(text);
        run(&["project", "-", "--config", config.path()], b"").fails_saying(advice);
    }
}

#[test]
fn an_endless_line_is_given_up_at_the_limit() {
    let config = SavedFile::new("max-event-size = '1 KiB'");
    let ran = run(&["project", "/dev/zero", "--events", "1", "--config", config.path()], b"");
    assert_eq!(ran.succeeds_saying("line 1 is over the limit").view().notices(), ["bad-event"]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let mut command = foldgate();
    command.args(["project", "-"]).stdin(Stdio::piped());
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    child.stdin.take().unwrap().write_all(lines(&log()).as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
}

#[test]
fn the_lines_of_an_export_date_its_messages() {
    const OLD: u64 = 1_577_836_800_000;
    let line = |id: u64, fields: Value| json!({ "entry": format!("{id}-0"), "fields": fields });
    let file = SavedFile::new(lines(&[
        line(7, json!(["event", prompt("numbered")])),
        line(OLD + 1, json!(["event", prompt("logged")])),
        line(OLD + 2, json!(["event", prompt("copied"), "imported", OLD.to_string()])),
    ]));
    let view = file.project(&[]).view();
    let at = |text| &view.nodes.values().find(|node| node["data"]["text"] == text).unwrap()["at"];
    assert_eq!(
        ["numbered", "logged", "copied"].map(at),
        [&json!(null), &json!(OLD + 1), &json!(OLD)]
    );
}
