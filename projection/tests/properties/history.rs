//! The model's history: always acceptable, and the same for as long as nothing is edited.

use fastrand::Rng;
use foldgate_projection::{Fold, HistoryFormat, Parts, Selection, Target, Targets};
use proptest::{collection::vec, prelude::*};
use serde_json::{Value, json};

use crate::{
    config,
    logs::{NEVER_SHOWN, VOCABULARIES, log, logs, turns},
    rules,
    support::*,
};

fn messages(fold: &Fold, format: &HistoryFormat) -> Vec<Value> {
    serde_json::from_value(history(fold, format)["messages"].take()).unwrap()
}

fn open_calls(fold: &Fold) -> usize {
    let nodes = fold.nodes(Selection::new(Targets::from_iter([Target::Tools]), Parts::NONE));
    nodes.first().map_or(0, |tools| tools.data["open"].as_array().unwrap().len())
}

fn check(fold: &Fold) -> Result<(), TestCaseError> {
    let waiting = open_calls(fold);
    for format in HistoryFormat::ALL {
        let messages = messages(fold, format);
        let verdict = rules::check(&format.to_string(), &messages, waiting);
        prop_assert!(
            verdict.is_ok(),
            "{format} after {}: {verdict:?} in {:.6000}",
            fold.position(),
            json!(messages).to_string()
        );
    }
    Ok(())
}

fn histories(fold: &Fold) -> Vec<Vec<Value>> {
    HistoryFormat::ALL.iter().map(|format| messages(fold, format)).collect()
}

proptest! {
    #![proptest_config(config(150))]

    #[test]
    fn any_log_cut_anywhere_gives_an_acceptable_history_in_every_format(log in logs(), seed: u64) {
        let (mut fold, mut rng) = (empty_fold(), Rng::with_seed(seed));
        for event in &log {
            push(&mut fold, event);
            // Every cut of a short log, and about thirty of a long one.
            if rng.usize(..log.len()) < 30 {
                check(&fold)?;
            }
        }
        check(&fold)?;
        let restored = empty_fold().restore(&fold.checkpoint().unwrap()).unwrap();
        prop_assert_eq!(histories(&restored), histories(&fold));
    }

    #[test]
    fn a_finished_turns_history_is_a_prefix_of_every_later_one(seeds in vec(any::<u64>().no_shrink(), 2..6)) {
        let (mut fold, mut earlier) = (empty_fold(), histories(&empty_fold()));
        for (nth, seed) in seeds.into_iter().enumerate() {
            for event in turns::turn(nth, seed) {
                push(&mut fold, event.to_string());
                check(&fold)?;
                for ((format, before), now) in HistoryFormat::ALL.iter().zip(&earlier).zip(histories(&fold)) {
                    prop_assert!(now.starts_with(before), "{format} after {event}: {} became {}", json!(before), json!(now));
                }
            }
            prop_assert_eq!(open_calls(&fold), 0);
            earlier = histories(&fold);
        }
        prop_assert_eq!(fold.take_counts().bad + fold.unclaimed(), 0);
        prop_assert!(!json!(view(&fold, everything())).to_string().contains(NEVER_SHOWN));
    }

    #[test]
    fn an_agent_that_lists_the_history_in_its_request_changes_none_of_it(seeds in vec(any::<u64>().no_shrink(), 1..5)) {
        let events = seeds.into_iter().enumerate().flat_map(|(nth, seed)| turns::turn(nth, seed));
        let mut fold = fold_of(events.map(|event| event.to_string()));
        let before = histories(&fold);
        let state = json!({ "messages": history(&fold, "langchain")["messages"] });
        let input = json!({ "messages": history(&fold, "ag-ui")["messages"] });
        for request in [
            json!({ "type": "values", "ns": [], "data": state }),
            json!({ "type": "RUN_STARTED", "runId": "again", "input": input }),
        ] {
            push(&mut fold, request.to_string());
            for ((format, before), now) in HistoryFormat::ALL.iter().zip(&before).zip(histories(&fold)) {
                prop_assert!(now == *before, "{format}: {} became {}", json!(before), json!(now));
            }
        }
    }
}

/// Without this, it would prove nothing that no viewer is sent the marker.
#[test]
fn what_only_a_provider_can_read_is_in_its_own_history_and_in_no_other() {
    // By the place of each vocabulary's scenes in `VOCABULARIES`.
    let own = [
        (0, "anthropic"),
        (1, "ag-ui"),
        (2, "ai-sdk"),
        (3, "anthropic"),
        (4, "anthropic"),
        (5, "anthropic"),
        (6, "openai-responses"),
        (7, "openai-chat"),
        (9, "langchain"),
        (10, "openai-responses"),
        (11, "gemini"),
        (12, "gemini"),
        (13, "bedrock"),
    ];
    for (scenes, own) in own.map(|(index, own)| (VOCABULARIES[index], own)) {
        let folds: Vec<_> =
            (0..20).map(|seed| fold_of(log(scenes, seed * 20..(seed + 1) * 20))).collect();
        for format in HistoryFormat::ALL {
            let has_it = |fold: &Fold| history(fold, format).to_string().contains(NEVER_SHOWN);
            assert_eq!(
                folds.iter().any(has_it),
                format.to_string() == own,
                "{format} of {own}'s logs"
            );
        }
    }
}
