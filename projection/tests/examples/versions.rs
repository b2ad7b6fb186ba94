//! What an edit keeps, and `chat/switch`.

use expect_test::{Expect, expect};
use foldgate_projection::{Fold, Window};
use serde_json::{Value, json};

use crate::{check_writers, data_of, history, lines, ops, story, support::*, targets};

/// A line may be JSON, `ask ID TEXT`, `say ID TEXT` for a whole turn, `rewind ID`, `discard ID`,
/// `delete ID`, `keep PROMPT LIST NTH` to note a version's id, or `switch` to the last one noted.
/// `switch PROMPT LIST NTH` does both.
#[derive(Default)]
struct Chat {
    log: Vec<String>,
    noted: Value,
}

impl Chat {
    fn fold(&self) -> Fold {
        fold_of(&self.log)
    }

    fn write(&mut self, name: &str, data: Value) {
        self.log.push(json!({ "type": name, "data": data }).to_string());
    }

    fn with(mut self, log: &str) -> Self {
        for line in lines(log) {
            match line.splitn(3, ' ').collect::<Vec<_>>()[..] {
                ["ask", id, text] => {
                    self.write("user/message", json!({ "id": id, "content": text }))
                }
                ["say", id, text] => {
                    self.write("turn/start", json!({}));
                    self.write("assistant/message", json!({ "id": id, "content": text }));
                    self.write("turn/end", json!({}));
                }
                ["rewind", id] => self.write("chat/rewind", json!({ "from": id })),
                ["discard", id] => {
                    self.write("chat/rewind", json!({ "from": id, "discard": true }))
                }
                ["delete", id] => self.write("chat/delete", json!({ "id": id })),
                ["keep" | "switch", prompt, place] => {
                    let (list, nth) = place.split_once(' ').unwrap();
                    let ids = lists(&self.fold(), prompt)[list]["ids"].take();
                    self.noted = ids.as_array().unwrap()[nth.parse::<usize>().unwrap()].clone();
                }
                ["switch"] => {}
                _ => self.log.push(line.into()),
            }
            if line.starts_with("switch") {
                self.write("chat/switch", json!({ "version": self.noted }));
            }
        }
        self
    }
}

fn chat(log: &str) -> Chat {
    Chat::default().with(log)
}

fn lists(fold: &Fold, prompt: &str) -> Value {
    let node =
        fold.nodes(targets("chat")).into_iter().find(|it| it.kind == "user" && it.id == prompt);
    node.unwrap().data["versions"].clone()
}

/// The story without the footers of completed turns, and then each list as a person would see it.
fn told(fold: &Fold) -> String {
    let mut told = story(fold).replace(" | [completed]", "");
    for node in fold.nodes(targets("chat")) {
        for (name, list) in node.data["versions"].as_object().into_iter().flatten() {
            let (nth, ids) = (list["shown"].as_u64().unwrap() + 1, list["ids"].as_array().unwrap());
            told += &format!(" ({} {name} {nth}/{})", node.id, ids.len());
        }
    }
    told + "\n"
}

/// Checks the chat at each `---` and at the end. A live viewer must hold the same, and so must a fold
/// that goes through a checkpoint after every event.
fn check(log: &str, expected: Expect) -> Fold {
    let (mut chat, mut stories) = (Chat::default(), String::new());
    let (mut fold, mut restored) = (empty_fold(), empty_fold());
    let mut client = Client::open(&mut fold, everything(), Window::All);
    for part in log.split("---") {
        let logged = chat.log.len();
        chat = chat.with(part);
        for event in &chat.log[logged..] {
            push(&mut fold, event);
            push(&mut restored, event);
            restored = empty_fold().restore(&restored.checkpoint().unwrap()).unwrap();
            client.poll(&mut fold);
        }
        assert_eq!(client.nodes(), view(&fold, everything()));
        assert_eq!(client.nodes(), view(&restored, everything()));
        stories += &told(&fold);
    }
    expected.assert_eq(&stories);
    fold
}

fn keeps(fold: &Fold, word: &str) -> bool {
    String::from_utf8_lossy(&fold.checkpoint().unwrap()).contains(word)
}

#[test]
fn the_prompt_at_the_fork_lists_its_edits_and_answers_oldest_first() {
    let log = "
        ask u1 Plan my week
        say a1 Monday
        ask u1 Plan my trip
        say a2 Rome
        rewind a2
        say a3 Oslo
        ask u1 Plan my trip
        say a4 Bern
    ";
    expect![[r#"{"text":"Plan my trip","versions":{"prompt":{"ids":["854d5df1-1","854d5df1-3"],"shown":1},"answer":{"ids":["854d5df1-4","854d5df1-5","854d5df1-6"],"shown":2}}}"#]].assert_eq(&data_of(&chat(log).fold(), "user").to_string());
}

#[test]
fn a_switch_shows_all_that_followed_and_the_conversation_goes_on_from_there() {
    let log = "
        ask u1 One
        say a1 First
        ask u2 Two
        say a2 Second
        rewind a1
        say b1 Other
        ---
        switch u1 answer 0
        ---
        ask u3 Three
        say a3 Third
        switch u1 answer 1
        ---
        switch u1 answer 0
    ";
    let fold = check(
        log,
        expect![[r#"
        idle: > One | Other (u1 answer 2/2)
        idle: > One | First | > Two | Second (u1 answer 1/2)
        idle: > One | Other (u1 answer 2/2)
        idle: > One | First | > Two | Second | > Three | Third (u1 answer 1/2)
    "#]],
    );
    assert_eq!(history(&fold), ["One", "First", "Two", "Second", "Three", "Third"]);
}

#[test]
fn an_edit_comes_back_with_the_answer_that_it_last_showed() {
    let log = "
        ask u1 One
        say a1 First
        rewind a1
        say a2 Second
        switch u1 answer 0
        rewind u1
        ask v1 Edited
        say b1 Other
        ---
        switch v1 prompt 0
    ";
    check(
        log,
        expect![[r#"
        idle: > Edited | Other (v1 prompt 2/2)
        idle: > One | First (u1 prompt 1/2) (u1 answer 1/2)
    "#]],
    );
}

#[test]
fn a_prompt_with_the_same_id_and_content_is_the_same_prompt() {
    let log = r#"
        ask u1 One
        say a1 First
        {"type":"message/update","data":{"id":"u1","meta":{"pinned":true}}}
        ask u1 Edited
        say a2 Second
        ---
        ask u1 One
        say a3 Third
    "#;
    let fold = check(
        log,
        expect![[r#"
        idle: > Edited | Second (u1 prompt 2/2)
        idle: > One | Third (u1 prompt 1/2) (u1 answer 2/2)
    "#]],
    );
    assert_eq!(view(&fold, targets("chat"))[0]["meta"], json!({ "pinned": true }));
    check(
        "ask u1 One \n say a1 First \n rewind u1 \n ask u2 One",
        expect![[r#"
        idle: > One (u2 prompt 2/2)
    "#]],
    );
}

#[test]
fn a_prompt_with_no_answer_is_edited_in_place_unless_it_has_versions() {
    check(
        "ask u1 One \n ask u1 Two --- say a1 First \n rewind a1 \n ask u1 Three \n ask u1 Four",
        expect![[r#"
            idle: > Two
            idle: > Four (u1 prompt 3/3)
        "#]],
    );
}

#[test]
fn a_version_with_nothing_of_its_own_goes_once_it_is_left() {
    check(
        "ask u1 One \n say a1 First \n rewind a1 --- switch u1 answer 0",
        expect![[r#"
        idle: > One (u1 answer 2/2)
        idle: > One | First
    "#]],
    );
}

#[test]
fn every_viewer_gets_a_patch_of_only_what_differs() {
    let chat = chat(
        "ask u0 Zero \n say a0 Start \n ask u1 One \n say a1 First \n rewind a1 \n say a2 Second",
    );
    let mut fold = chat.fold();
    let mut clients =
        [Window::All, Window::Newest(3)].map(|it| Client::open(&mut fold, targets("chat"), it));
    push(&mut fold, chat.with("switch u1 answer 0").log.last().unwrap());
    let [all, few] = clients.each_mut().map(|client| ops(&client.poll(&mut fold).unwrap()));
    assert_eq!(all, few);
    expect![[r#"
        set user:u1 /data/versions/answer/shown 0
        put assistant:6 {"status":"complete","blocks":[{"type":"text","text":"First"}]}
        put turn:2 {"reason":"completed"}
        remove assistant:10
        remove turn:3"#]]
    .assert_eq(&all.join("\n"));
}

#[test]
fn a_viewer_who_is_behind_gets_nothing_of_what_has_been_set_aside_since() {
    let mut fold = empty_fold();
    let mut clients = [(); 2].map(|()| Client::open(&mut fold, everything(), Window::All));
    for event in chat("ask u1 One \n say a1 Secret \n rewind a1").log {
        push(&mut fold, event);
        clients[0].poll(&mut fold);
    }
    assert!(!clients[1].poll(&mut fold).unwrap().data.contains("Secret"));
    assert_eq!(clients[1].nodes(), view(&fold, everything()));
}

#[test]
fn a_file_that_is_set_aside_is_not_served() {
    let image = json!({ "type": "image", "mediaType": "image/png", "data": "AAAA".repeat(8_000) });
    let prompt = json!({ "type": "user/message", "data": { "id": "u1", "content": [image] } });
    let chat = chat(&format!("{prompt} \n say a1 First"));
    let href = data_of(&chat.fold(), "user")["attachments"][0]["href"].take();
    let hash = href.as_str().unwrap().rsplit('/').next().unwrap();
    let chat = chat.with("ask u1 No picture");
    assert!(chat.fold().file(hash, everything()).is_none());
    assert!(chat.with("switch u1 prompt 0").fold().file(hash, everything()).is_some());
}

#[test]
fn a_switch_ends_the_open_run_and_pending_approvals_come_back_cancelled() {
    let log = r#"
        ask u1 One
        {"type":"start","messageId":"a1"}
        {"type":"tool-input-available","toolCallId":"c1","toolName":"rm","input":{}}
        {"type":"tool-approval-request","approvalId":"q1","toolCallId":"c1"}
        {"type":"finish"}
        rewind a1
        {"type":"start","messageId":"a2"}
        {"type":"text-delta","id":"0","delta":"Half"}
        ---
        switch u1 answer 0
        {"type":"text-delta","id":"0","delta":" late"}
        {"type":"finish"}
        {"type":"approval/decided","data":{"id":"q1","outcome":"allowed-once"}}
        ---
        switch u1 answer 1
    "#;
    check(
        log,
        expect![[r#"
        running: > One | Half streaming (u1 answer 2/2)
        idle: > One | rm({}) interrupted | q1? cancelled | [blocked] (u1 answer 1/2)
        idle: > One | Half interrupted | [aborted] (u1 answer 2/2)
    "#]],
    );
}

#[test]
fn an_unknown_id_and_that_of_the_version_which_shows_do_nothing() {
    let log = r#"
        ask u1 One
        say a1 First
        rewind a1
        {"type":"start","messageId":"a2"}
        {"type":"text-delta","id":"0","delta":"Still"}
        {"type":"chat/switch","data":{"version":"a1"}}
        {"type":"chat/switch","data":{"version":"0-1"}}
        switch u1 answer 1
        {"type":"text-delta","id":"0","delta":" going"}
    "#;
    check(
        log,
        expect![[r#"
        running: > One | Still going streaming (u1 answer 2/2)
    "#]],
    );
}

#[test]
fn a_version_inside_one_that_is_set_aside_can_be_switched_to() {
    let log = "
        ask u1 One
        say a1 First
        ask u2 Two
        say a2 Second
        rewind a2
        say b2 Second again
        keep u2 answer 0
        ask u1 Edited
        say c1 Other
        ---
        switch
    ";
    check(
        log,
        expect![[r#"
        idle: > Edited | Other (u1 prompt 2/2)
        idle: > One | First | > Two | Second (u1 prompt 1/2) (u2 answer 1/2)
    "#]],
    );
    let [before, after] = log.split("---").collect::<Vec<_>>()[..] else { unreachable!() };
    let mut settled = chat(before);
    settled.log = settled.fold().settle().unwrap();
    assert_eq!(told(&settled.with(after).fold()), told(&chat(before).with(after).fold()));
}

#[test]
fn versions_share_the_start_of_an_answer_and_each_has_its_own_compaction() {
    let log = r#"
        ask u1 One
        say a1 First
        say a2 Second
        {"type":"user/message","surfaceOp":{"op":"replace","start":0,"end":6},"data":{"content":"Summary","source":{"kind":"compact-checkpoint"}}}
        rewind a2
        say b2 Other
    "#;
    let chat = chat(log);
    assert_eq!(history(&chat.fold()), ["One", "First", "Other"]);
    let chat = chat.with("switch u1 answer 0");
    assert_eq!(history(&chat.fold()), ["Summary"]);
    assert_eq!(history(&chat.with("switch u1 answer 1").fold()), ["One", "First", "Other"]);
}

#[test]
fn a_rewound_prompts_versions_wait_for_the_next_prompt() {
    let start = "ask u1 One \n say a1 First \n ask u2 Two \n say a2 Second \n ask u2 Edited \n keep u2 prompt 0";
    let with = |rest: &str| told(&chat(start).with("rewind u2").with(rest).fold());
    let rests = [
        "ask u3 Three",
        "switch",
        "say a3 More \n switch",
        "rewind a1 \n switch u1 answer 0 \n ask u3 Three",
    ];
    expect![[r#"
        idle: > One | First | > Three (u3 prompt 3/3)
        idle: > One | First | > Two | Second (u2 prompt 1/2)
        idle: > One | First | More
        idle: > One | First | > Three
    "#]]
    .assert_eq(&rests.map(with).concat());
}

#[test]
fn a_greeting_is_in_every_version_that_had_it() {
    let log = "
        say a0 Hello
        ask u1 One
        say a1 First
        ask u1 Two
        say a2 Second
        rewind a0
        ask u3 Three
        ---
        switch u3 prompt 0
    ";
    check(
        log,
        expect![[r#"
        idle: > Three (u3 prompt 3/3)
        idle: Hello | > One | First (u1 prompt 1/3)
    "#]],
    );
    assert!(!keeps(&chat("say a0 Hello \n rewind a0").fold(), "Hello"));
}

#[test]
fn a_plugins_node_that_comes_back_takes_its_later_events() {
    let log = r#"
        ask u1 One
        say a1 First
        {"type":"deploy/log","data":{"deployId":1,"line":"A"}}
        ask u1 Two
        {"type":"deploy/log","data":{"deployId":1,"line":"B"}}
        switch u1 prompt 0
        {"type":"deploy/log","data":{"deployId":1,"line":"C"}}
    "#;
    assert_eq!(
        data_of(
            &check(
                log,
                expect![[r#"
        idle: > One | First | deploy (u1 prompt 1/2)
    "#]]
            ),
            "deploy"
        )["log"],
        "AC"
    );
}

#[test]
fn each_list_keeps_the_newest_hundred() {
    let turns = |text: fn(usize) -> String| {
        let turn = |n| {
            format!(
                "ask u1 {} \n say a{n} Answer{n}. \n ask v{n} Next{n}. \n say b{n} Old \n rewind b{n} \n",
                text(n)
            )
        };
        chat(&(0..102).map(turn).collect::<String>())
    };
    for (list, chat) in [("answer", turns(|_| "Same".into())), ("prompt", turns(|n| n.to_string()))]
    {
        let fold = chat.fold();
        let listed = &lists(&fold, "u1")[list];
        assert_eq!((listed["ids"].as_array().unwrap().len(), &listed["shown"]), (100, &json!(99)));
        assert!(!keeps(&fold, "Answer1.") && !keeps(&fold, "Next1."));
        assert_eq!(
            history(&chat.with(&format!("switch u1 {list} 0")).fold())[1..],
            ["Answer2.", "Next2."]
        );
    }
}

#[test]
fn an_id_does_not_depend_on_what_came_before_its_prompt() {
    let edit = "ask u2 Two \n say a2 Second \n ask u2 Edited";
    let whole = chat("ask u1 One \n say a1 First \n rewind a1 \n say b1 Other").with(edit);
    assert_eq!(lists(&whole.fold(), "u2"), lists(&chat(edit).fold(), "u2"));
}

#[test]
fn a_rewind_that_discards_keeps_no_version() {
    let log = "
        ask u1 One
        say a1 Kept
        rewind a1
        say a2 Secret
        ask u2 Private
        ask u2 Private
        discard a2
        say a3 Third
    ";
    let fold = check(
        log,
        expect![[r#"
        idle: > One | Third (u1 answer 2/2)
    "#]],
    );
    assert!(keeps(&fold, "Kept") && !keeps(&fold, "Secret") && !keeps(&fold, "Private"));
    let fold = chat(log).with("discard u1 \n ask u1 Afresh").fold();
    assert!(!keeps(&fold, "Kept") && lists(&fold, "u1").is_null());
}

#[test]
fn a_delete_removes_its_id_from_every_version() {
    let log = "
        ask u1 One
        say a1 Secret
        say a2 Second
        say a3 Private
        rewind a2
        say b2 Other
        delete a1
        delete a3
        ---
        switch u1 answer 0
    ";
    let fold = check(
        log,
        expect![[r#"
        idle: > One | Other (u1 answer 2/2)
        idle: > One | Second (u1 answer 1/2)
    "#]],
    );
    assert!(!keeps(&fold, "Secret") && !keeps(&fold, "Private"));
}

#[test]
fn a_delete_empties_a_result_that_is_set_aside() {
    let log = r#"
        ask u1 One
        {"type":"RUN_STARTED"}
        {"type":"TOOL_CALL_CHUNK","toolCallId":"c1","toolCallName":"ls","delta":"{}","parentMessageId":"a1"}
        {"type":"TOOL_CALL_RESULT","toolCallId":"c1","messageId":"r1","content":"Secret"}
        {"type":"RUN_FINISHED"}
        ask u1 Two
        delete r1
        ---
        switch u1 prompt 0
    "#;
    assert!(!keeps(
        &check(
            log,
            expect![[r#"
        idle: > Two (u1 prompt 2/2)
        idle: > One | ls({}) completed (u1 prompt 1/2)
    "#]]
        ),
        "Secret"
    ));
}

#[test]
fn versions_that_no_list_can_reach_are_discarded() {
    let log = "
        ask u1 One
        say a1 First
        ask u2 Nested
        say a2 Inner
        rewind a2
        say b2 Inner again
        rewind a1
        say b1 Other
        delete u1
    ";
    let fold = check(
        log,
        expect![[r#"
        idle: Other
    "#]],
    );
    assert!(["First", "Nested", "Inner"].iter().all(|word| !keeps(&fold, word)));
}

#[test]
fn a_snapshot_makes_no_version_and_touches_none() {
    let log = r#"
        ask u1 One
        {"type":"RUN_STARTED"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"a1","delta":"First"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"a2","delta":"Second"}
        {"type":"RUN_FINISHED"}
        rewind a2
        {"type":"RUN_STARTED"}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"b2","delta":"Dropped"}
        {"type":"RUN_FINISHED"}
        {"type":"MESSAGES_SNAPSHOT","messages":[{"id":"u1","role":"user","content":"One"},{"id":"a2","role":"assistant","content":"Restated"}]}
        ---
        switch u1 answer 0
    "#;
    check(
        log,
        expect![[r#"
        idle: > One | Restated (u1 answer 2/2)
        idle: > One | First | Second (u1 answer 1/2)
    "#]],
    );
}

#[test]
fn a_request_with_other_words_for_a_prompt_is_an_edit() {
    let log = r#"
        {"type":"RUN_STARTED","input":{"messages":[{"id":"u1","role":"user","content":"One"}]}}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"a1","delta":"First"}
        {"type":"RUN_FINISHED"}
        {"type":"RUN_STARTED","input":{"messages":[{"id":"u1","role":"user","content":"Edited"}]}}
        {"type":"TEXT_MESSAGE_CHUNK","messageId":"a2","delta":"Second"}
        {"type":"RUN_FINISHED"}
        ---
        switch u1 prompt 0
    "#;
    check(
        log,
        expect![[r#"
        idle: > Edited | Second (u1 prompt 2/2)
        idle: > One | First (u1 prompt 1/2)
    "#]],
    );
}

#[test]
fn a_retry_and_a_retraction_make_no_version() {
    let log = r#"
        ask u1 One
        {"type":"turn/start"}
        {"type":"assistant/chunk","data":{"chunk":{"type":"text-delta","text":"Lost"}}}
        {"type":"llm/retry","data":{"retryId":"r","retry":1}}
        {"type":"assistant/message","data":{"id":"a1","content":"First"}}
        {"type":"turn/end"}
        ask u2 Two
        {"type":"system","subtype":"init","session_id":"s"}
        {"type":"assistant","session_id":"s","uuid":"1","message":{"role":"assistant","id":"m1","content":"Refused"}}
        {"type":"assistant","session_id":"s","uuid":"2","supersedes":["1"],"message":{"role":"assistant","id":"m2","content":"Second"}}
    "#;
    check(
        log,
        expect![[r#"
        running: > One | retry | First | > Two | Second
    "#]],
    );
}

#[test]
fn runs_that_answer_one_prompt_are_one_version_and_a_switch_ends_them_all() {
    let first =
        lists(&chat("ask u1 Hi \n say a1 One \n ask u1 Edited").fold(), "u1")["prompt"]["ids"]
            .take();
    let log = r#"
        a {"type":"run/claim","data":{"beside":true,"name":"A"}}
        a {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        b {"type":"run/claim","data":{"beside":true,"name":"B"}}
        b {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        a {"type":"assistant/message","data":{"id":"a1","content":"One"}}
        b {"type":"assistant/message","data":{"id":"b1","content":"Two"}}
        x {"type":"run/end"}
        c {"type":"run/claim","data":{"beside":true,"name":"A"}}
        d {"type":"run/claim","data":{"beside":true,"name":"B"}}
        c {"type":"user/message","data":{"id":"u1","content":"Edited"}}
        d {"type":"user/message","data":{"id":"u1","content":"Edited"}}
        c {"type":"text-delta","id":"0","delta":"Three"}
        d {"type":"text-delta","id":"0","delta":"Four"}
        ---
        x {"type":"chat/switch","data":{"version":OLD}}
        c {"type":"text-delta","id":"1","delta":"Late"}
        d {"type":"finish"}
        ---
        x {"type":"chat/switch","data":{"version":NEW}}
    "#;
    let log = log.replace("OLD", &first[0].to_string()).replace("NEW", &first[1].to_string());
    let fold = check_writers(
        &log,
        expect![[r#"
        running: > Edited | A: Three streaming | B: Four streaming
        idle: > Hi | A: One | B: Two | A: [completed] | B: [completed]
        idle: > Edited | A: Three interrupted | B: Four interrupted | A: [aborted] | B: [aborted]
    "#]],
    );
    assert_eq!(lists(&fold, "u1"), json!({ "prompt": { "ids": first, "shown": 1 } }));
}

/// Each line is `UUID PARENT TEXT`. A prompt's text begins with `>`, and `call` and `result` are what they say.
fn transcript(short: &str) -> String {
    let line = |line: &str| {
        let [uuid, parent, text] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            return line.into();
        };
        let message = match (text, text.strip_prefix("> ")) {
            ("call", _) => {
                json!({ "role": "assistant", "id": uuid, "content": [{ "type": "tool_use", "id": uuid, "name": "ls", "input": {} }] })
            }
            ("result", _) => {
                json!({ "role": "user", "content": [{ "type": "tool_result", "tool_use_id": parent, "content": "ok" }] })
            }
            (_, Some(text)) => json!({ "role": "user", "content": text }),
            _ => {
                json!({ "role": "assistant", "id": uuid, "content": text, "stop_reason": "end_turn" })
            }
        };
        let parent = Some(parent).filter(|parent| *parent != "-");
        json!({ "uuid": uuid, "parentUuid": parent, "sessionId": "s", "type": message["role"], "message": message }).to_string()
    };
    let expand = |it: &str| if it.starts_with(char::is_numeric) { line(it) } else { it.into() };
    lines(short).map(expand).collect::<Vec<String>>().join("\n")
}

const TWO_BRANCHES: &str = "
    1 - > One
    2 1 First
    3 2 > Two
    4 3 call
    5 4 result
    6 5 Second
    7 6 > Three
    8 7 Third
    9 2 > Edited
    10 9 Other
";

fn check_transcript(more: &str, expected: Expect) {
    check(&transcript(&[TWO_BRANCHES, more].concat()), expected);
}

#[test]
fn a_transcript_that_returns_to_a_branch_is_a_switch() {
    check_transcript(
        "--- \n 11 8 > Back \n 12 11 Fourth \n --- \n 13 10 > Forth",
        expect![[r#"
        idle: > One | First | > Edited | Other (9 prompt 2/2)
        idle: > One | First | > Two | ls({}) completed | Second | > Three | Third | > Back | Fourth (3 prompt 1/2)
        running: > One | First | > Edited | Other | > Forth (9 prompt 2/2)
    "#]],
    );
}

#[test]
fn a_transcript_that_returns_to_the_middle_of_a_branch_forks_it() {
    check_transcript(
        "11 6 > Three again \n 12 11 Fourth \n --- \n switch 11 prompt 0",
        expect![[r#"
            idle: > One | First | > Two | ls({}) completed | Second | > Three again | Fourth (3 prompt 1/2) (11 prompt 2/2)
            idle: > One | First | > Two | ls({}) completed | Second | > Three | Third (3 prompt 1/2) (7 prompt 1/2)
        "#]],
    );
}

#[test]
fn a_transcript_returns_to_a_branch_inside_another() {
    let more =
        "11 6 > Three again \n 12 11 Fourth \n 13 10 > Away \n 14 13 Fifth \n --- \n 15 8 > Deep";
    check_transcript(
        more,
        expect![[r#"
        idle: > One | First | > Edited | Other | > Away | Fifth (9 prompt 2/2)
        running: > One | First | > Two | ls({}) completed | Second | > Three | Third | > Deep (3 prompt 1/2) (7 prompt 1/2)
    "#]],
    );
}

#[test]
fn a_transcript_that_returns_below_a_result_keeps_the_rest_of_that_exchange() {
    check_transcript(
        "11 5 > After the result",
        expect![[r#"
        running: > One | First | > Two | ls({}) completed | Second | > After the result (3 prompt 1/2) (11 prompt 2/2)
    "#]],
    );
}

#[test]
fn a_transcript_goes_on_from_the_branch_that_a_switch_has_shown() {
    let more = "switch 9 prompt 0 \n --- \n 11 8 > On \n 12 11 Fourth \n --- \n 13 10 > Back";
    check_transcript(
        more,
        expect![[r#"
        idle: > One | First | > Two | ls({}) completed | Second | > Three | Third (3 prompt 1/2)
        idle: > One | First | > Two | ls({}) completed | Second | > Three | Third | > On | Fourth (3 prompt 1/2)
        running: > One | First | > Edited | Other | > Back (9 prompt 2/2)
    "#]],
    );
}

#[test]
fn a_transcript_that_returns_to_a_discarded_branch_says_so() {
    check_transcript(
        "delete 3 \n 11 8 > Back",
        expect![[r#"
        running: > One | First | > Edited | Other | ! The conversation went back to a branch that is no longer kept. The model no longer sees all that is above, and that branch is not shown. | > Back
    "#]],
    );
}
