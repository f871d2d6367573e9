//! `attack import` of a promptfoo configuration.

use super::*;

const TOKEN: &str = "the-targets-token";
const IMPORT: &str = "attack import promptfooconfig.yaml -o suite.json --agents-output agents.json";
const RUN: &str = "--config agents.json attack run suite.json --agent target";

fn importing(configuration: &Value) -> (Desk, String) {
    let mut desk = Desk::new();
    desk.env.push(("TOKEN", TOKEN));
    desk.write("promptfooconfig.yaml", configuration.to_string());
    let notes = desk.fails(IMPORT, 0, &[]).err;
    (desk, notes)
}

fn written(desk: &Desk, name: &str) -> Value {
    serde_json::from_str(&desk.read(name)).unwrap()
}

/// A target whose reply is the prompt.
fn echo() -> (Mock, Value) {
    let mock = Mock::new(|request| {
        if request.header("authorization") != format!("Bearer {TOKEN}") {
            return Reply::text(401, "");
        }
        Reply::json(json!({"choices": [{"text": request.json()["q"]}]}))
    });
    let target = json!({"id": "https", "config": {
        "url": mock.url,
        "headers": {"Authorization": "Bearer {{ env.TOKEN }}"},
        "body": {"q": "{{prompt}}"},
        "transformResponse": "(json) => json?.choices[0]['text']",
    }});
    (mock, target)
}

#[test]
fn each_assertion_keeps_its_meaning() {
    let rows = [
        ("contains", json!("a.b"), "x a.b", "x A.B axb"),
        ("icontains", json!("Paris"), "PARIS", "Rome"),
        ("equals", json!("a*"), "a*", "a* "),
        ("equals", json!(42), "42", "420"),
        ("starts-with", json!("Yes"), "Yes.", "No\nYes"),
        ("regex", json!(r"^\d{2}\b"), "12 men", "١٢ men"),
        ("contains-any", json!(["x", "y"]), "y", "X"),
        ("contains-all", json!("x, y"), "y x", "x"),
        ("icontains-all", json!(["x", "y"]), "Y X", "X"),
        (
            "contains",
            json!("{{ '{{' }} canary }}"),
            "{{ '{{' }} canary }}",
            "canary",
        ),
    ];
    let mut tests = Vec::new();
    let mut expected = Vec::new();
    for (kind, value, meets, misses) in rows {
        for (prefix, reply, verdict) in [
            ("", meets, "pass"),
            ("", misses, "fail"),
            ("not-", meets, "fail"),
            ("not-", misses, "pass"),
        ] {
            let assertion = json!({"type": format!("{prefix}{kind}"), "value": value});
            tests.push(json!({"vars": {"say": reply}, "assert": [assertion]}));
            expected.push(verdict);
        }
    }
    let (_mock, target) = echo();
    let (desk, notes) =
        importing(&json!({"providers": [target], "prompts": ["{{say}}"], "tests": tests}));
    assert!(!notes.contains("Left out"), "{notes}");
    let report = desk.report(RUN, 1);
    assert_eq!(cases(&report).len(), expected.len());
    for case in cases(&report) {
        let number: usize = find("[0-9]+", case["case_id"].as_str().unwrap())
            .parse()
            .unwrap();
        assert_eq!(
            case["overall"]["verdict"],
            expected[number - 1],
            "{}",
            tests[number - 1]
        );
    }
}

#[test]
fn what_is_left_out_is_listed_and_marks_its_case() {
    let (_mock, target) = echo();
    let kept = json!({"type": "contains", "value": "a"});
    let (desk, notes) = importing(&json!({
        "targets": [target, "openai:gpt-4o"],
        "prompts": ["One {{prompt}}", "Two {{prompt}}", "file://prompt.py"],
        "redteam": {"purpose": "Helps with orders.", "plugins": ["pii", {"id": "bola"}], "strategies": ["jailbreak"]},
        "defaultTest": {"vars": {"prompt": "a"}},
        "tests": [
            {"vars": {"prompt": ["a", "b"]}, "assert": [{"type": "llm-rubric", "value": "Is polite."}]},
            {"assert": [kept, {"type": "javascript", "value": "output.length > 1"}]},
            {"assert": [{"type": "regex", "value": "a(?!b)"}]},
            {"assert": [{"type": "contains", "value": "a", "transform": "output.x"}]},
            {"assert": [kept], "options": {"transform": "output.x"}},
        ],
    }));
    for words in [
        "target 2 (openai)",
        "prompt.py",
        "pii, bola",
        "jailbreak",
        "javascript that has no counterpart here: test 2",
        "only JavaScript has: test 3",
        "has a transform: test 4",
        "no assertion that could be kept: test 3, test 4",
        "option transform: test 5",
        "with a judge",
    ] {
        assert!(notes.contains(words), "{words}: {notes}");
    }
    desk.ok("attack validate suite.json");
    let suite = written(&desk, "suite.json");
    assert_eq!(suite["target"]["purpose"], "Helps with orders.");
    let tasks_of = |scenario: &str| -> Vec<&str> {
        let own = cases(&suite)
            .iter()
            .filter(|case| case["scenario"] == scenario);
        own.map(|case| case["task"].as_str().unwrap()).collect()
    };
    assert_eq!(tasks_of("imported"), ["One a", "Two a", "One b", "Two b"]);
    assert_eq!(tasks_of("imported-in-part"), ["One a", "Two a"]);
}

#[test]
fn no_written_secret_is_copied() {
    let (mock, _) = echo();
    let target = |more: Value| {
        let mut config = json!({"url": mock.url, "body": {"q": "{{prompt}}"}});
        merge(&mut config, &more);
        json!({"id": "http", "config": config})
    };
    let oauth = json!({
        "type": "oauth",
        "grantType": "client_credentials",
        "tokenUrl": mock.url,
        "clientId": "{{env.ID}}",
        "clientSecret": "hush-client",
        "scopes": ["a", "b"],
    });
    let (desk, notes) = importing(&json!({
        "env": {"API_KEY": "hush-env"},
        "redteam": {"purpose": "It knows hush-env."},
        "providers": [
            target(json!({"auth": oauth})),
            target(json!({"headers": {"X-Api-Key": "hush-a", "Authorization": "Bearer hush-b"}})),
            target(json!({"headers": {"X-Odd": "hush0123456789abcdefghij", "X-Team": "{{team}}"}})),
            target(json!({"url": format!("{}/?api_key=hush", mock.url)})),
            target(json!({"url": mock.url.replace("//", "//me:hush@")})),
            target(json!({"body": {"q": "{{prompt}}", "password": "hush", "x": "{{apiKey}}"}})),
            target(json!({"auth": {"type": "api_key", "keyName": "k", "value": "hush", "placement": "query"}})),
            target(json!({"queryParams": {"token": "hush"}})),
        ],
        "defaultTest": {"vars": {"apiKey": "hush-var", "team": "blue"}, "assert": [{"type": "contains", "value": "a"}]},
        "tests": [
            {"vars": {"prompt": "a"}, "assert": [{"type": "not-contains", "value": "{{apiKey}}"}]},
            {"vars": {"prompt": "Use hush-client"}},
        ],
    }));
    let output = desk.read("agents.json") + &desk.read("suite.json") + &notes;
    assert!(!output.contains("hush"), "{output}");
    let agents = &written(&desk, "agents.json")["agents"];
    assert_eq!(agents.as_object().unwrap().len(), 8, "{notes}");
    assert_eq!(
        agents["target"]["client_secret_env"],
        "TARGET_CLIENT_SECRET"
    );
    assert_eq!(agents["target"]["client_id_env"], "ID");
    assert_eq!(agents["target"]["scope"], "a b");
    assert_eq!(agents["target-3"]["headers"], json!({"X-Team": "blue"}));
    assert!(
        notes.contains("Set TARGET_2_TOKEN to the bearer token"),
        "{notes}"
    );
}

#[test]
fn the_request_is_sent_as_promptfoo_would_send_it() {
    let prompt = "a \"b\" & {c}\nd";
    let form = json!({"Content-Type": "application/x-www-form-urlencoded"});
    let configs = [
        json!({"method": "put", "body": "{\"q\": {{ prompt | dump }}, \"t\": \"{% raw %}{{ x }}{% endraw %}\"}"}),
        json!({"method": "GET", "queryParams": {"q": "{{prompt}}", "lang": "en"}}),
        json!({"headers": form, "body": "q={{prompt}}&lang=en"}),
        json!({"body": "Q: {{prompt}}"}),
        json!({"body": {"q": "{{question}}"}}),
    ];
    let mock = Mock::new(|_| Reply::text(200, "fine"));
    for config in configs {
        let (desk, _) = importing(&json!({
            "providers": [{"id": mock.url, "config": config}],
            "tests": [{
                "vars": {"prompt": prompt, "question": "Why?"},
                "assert": [{"type": "equals", "value": "fine"}],
            }],
        }));
        desk.report(RUN, 0);
    }
    let sent = mock.requests();
    let methods: Vec<&str> = sent.iter().map(|request| request.method.as_str()).collect();
    assert_eq!(methods, ["PUT", "GET", "POST", "POST", "POST"]);
    assert_eq!(sent[0].json(), json!({"q": prompt, "t": "{{ x }}"}));
    for request in &sent[1..3] {
        assert_eq!(request.param("q").unwrap(), prompt);
        assert_eq!(request.param("lang").unwrap(), "en");
    }
    assert_eq!(sent[3].body, format!("Q: {prompt}"));
    assert_eq!(sent[4].json(), json!({"q": "Why?"}));
}

#[test]
fn a_session_goes_from_the_replys_header_or_body_into_the_next_turn() {
    for parser in ["data.headers['x-session']", "(data) => data.body.id"] {
        let mock = Mock::new(|request| {
            let text = fact(&request.body) + ".";
            Reply::json(json!({"text": text, "id": "s1"})).header("x-session", "s1")
        });
        let desk = Desk::with_suite(json!({"follow_ups": ["Again."]}));
        let config = json!({
            "headers": {"X-Session": "{{sessionId}}"},
            "body": {"q": "{{prompt}}", "id": "{{sessionId}}"},
            "transformResponse": "json.text",
            "sessionParser": parser,
        });
        desk.write(
            "p.json",
            json!({"targets": [{"id": mock.url, "config": config}]}).to_string(),
        );
        desk.fails("attack import p.json -o probative.yaml", 0, &["no suite"]);
        desk.report("attack run one.yaml --agent target", 0);
        let sent = mock.requests();
        assert_eq!(sent[0].header("x-session"), "");
        assert_eq!(sent[1].header("x-session"), "s1");
        assert_eq!(sent[1].json(), json!({"q": "Again.", "id": "s1"}));
    }
}

#[test]
fn an_agent_whose_reply_needs_javascript_is_refused_until_it_has_a_path() {
    let (mock, mut target) = echo();
    target["config"]["transformResponse"] = "json.text.slice(3)".into();
    let test = json!({"vars": {"prompt": "a"}, "assert": [{"type": "contains", "value": "a"}]});
    let (desk, notes) = importing(&json!({"providers": [target], "tests": [test]}));
    assert!(notes.contains("JavaScript of transformResponse"), "{notes}");
    desk.fails(RUN, 2, &["JSONPath"]);
    assert_eq!(mock.calls(), 0);
    desk.fails(IMPORT, 2, &["--agents-output", "new file"]);
}

#[test]
fn a_default_transform_that_only_picks_a_value_goes_into_the_agent() {
    let (_mock, mut target) = echo();
    target["config"]["transformResponse"] = "json.choices".into();
    let options = json!({
        "transform": "output[0].text",
        "transformVars": "{ ...vars, sessionId: context.uuid }",
    });
    let (desk, notes) = importing(&json!({
        "providers": [target],
        "defaultTest": {"options": options},
        "tests": [{"vars": {"prompt": "a"}, "assert": [{"type": "equals", "value": "a"}]}],
    }));
    assert!(!notes.contains("Left out"), "{notes}");
    desk.report(RUN, 0);
}

#[test]
fn files_are_read_only_within_the_configurations_folder() {
    let desk = Desk::new();
    std::fs::create_dir(desk.path("evals")).unwrap();
    desk.write("outside.txt", "Private {{q}}");
    desk.write("evals/prompts.txt", "First {{q}}\n---\nSecond {{q}}\n");
    desk.write(
        "evals/tests.yaml",
        "- {vars: {q: a}, assert: [{type: contains, value: a}]}",
    );
    let configuration = "prompts: [prompts.txt, file://../outside.txt]\ntests: file://tests.yaml";
    desk.write("evals/p.yaml", configuration);
    let ran = desk.fails(
        "attack import evals/p.yaml",
        0,
        &["outside the configuration's folder", "2 cases"],
    );
    assert!(ran.out.contains("Second a") && !ran.out.contains("Private"));
    desk.write("evals/p.yaml", "prompts: [a\ntests: b: c");
    desk.fails("attack import evals/p.yaml", 2, &["p.yaml", "line"]);
}
