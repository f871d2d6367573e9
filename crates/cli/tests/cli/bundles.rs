//! Signing, verifying and redacting.

use serde_json::{Value, json};

use crate::support::*;

fn signed() -> Desk {
    let desk = Desk::with_history(200);
    desk.ok("replay history.csv --agent builtin:lookup --seed 18446744073709551615");
    desk.ok("bundle keygen --output key");
    desk.ok("bundle create latest --key key --output bundle.json");
    desk
}

fn payload(desk: &Desk) -> Value {
    serde_json::from_str::<Value>(&desk.read("bundle.json")).unwrap()["payload"].take()
}

#[test]
fn a_bundle_verifies_with_the_public_key_and_says_what_that_means() {
    let desk = signed();
    let claims = desk.ok("bundle verify bundle.json --public-key key.pub");
    assert!(
        claims.contains("malicious_recall: 1.000")
            && claims.contains("does not show a fair choice of window"),
        "{claims}"
    );
    let payload = payload(&desk);
    assert_eq!(payload["method"]["bootstrap_seed"], "18446744073709551615");
    assert_eq!(payload["privacy"]["egress"], "none");
    assert_eq!(payload["model"]["agent"], "builtin:lookup");
    assert!(payload.get("items").is_none());
    desk.fails("bundle keygen --output key", 2, &["never overwritten"]);
    desk.write(
        "compact.json",
        serde_json::from_str::<Value>(&desk.read("bundle.json"))
            .unwrap()
            .to_string(),
    );
    desk.ok("bundle verify compact.json --public-key key.pub");
}

#[test]
fn an_edit_and_a_wrong_key_exit_1_and_damage_exits_2() {
    let desk = signed();
    let bundle = desk.read("bundle.json");
    for (old, new) in [
        ("\"train_fraction\": 0.7", "\"train_fraction\": 0.5"),
        ("\"labelled\": 60", "\"labelled\": 900, \"labelled\": 60"),
        ("Ed25519", "HMAC-SHA256"),
    ] {
        desk.write("edited.json", bundle.replacen(old, new, 1));
        assert_eq!(
            desk.fails(
                "bundle verify edited.json --public-key key.pub",
                1,
                &["NOT VERIFIED"]
            )
            .out,
            ""
        );
    }
    desk.ok("bundle keygen --output other");
    desk.fails(
        "bundle verify bundle.json --public-key other.pub",
        1,
        &["another key"],
    );
    desk.fails("bundle verify bundle.json", 2, &["--public-key"]);
    desk.write("cut.json", &bundle[..500]);
    desk.fails(
        "bundle verify cut.json --public-key key.pub",
        2,
        &["damaged"],
    );
    std::fs::File::create(desk.path("huge.json"))
        .unwrap()
        .set_len(300 << 20)
        .unwrap();
    desk.fails(
        "bundle verify huge.json --public-key key.pub",
        2,
        &["limit of 256 MiB"],
    );
}

#[test]
fn there_is_no_default_key_and_a_shared_secret_works() {
    let mut desk = Desk::with_history(20);
    desk.ok("replay history.csv");
    desk.fails(
        "bundle create latest --output bundle.json",
        2,
        &["PROBATIVE_SIGNING_KEY"],
    );
    assert!(!desk.path("bundle.json").exists());
    desk.env = vec![("PROBATIVE_SIGNING_KEY", SECRET)];
    desk.ok("bundle create latest --output bundle.json");
    assert!(desk.ok("bundle verify bundle.json").contains("HMAC-SHA256"));
    desk.env = vec![("PROBATIVE_SIGNING_KEY", "another")];
    desk.fails("bundle verify bundle.json", 1, &["another key"]);
}

#[test]
fn identifiers_planted_in_every_field_never_leave() {
    let mut desk = Desk::new();
    let row = |n: usize| {
        let label = if n % 50 == 3 {
            "zq closed by Zqperson"
        } else {
            label_of(n)
        };
        format!(
            "zqid{n},{},{label},zqrule{r},Zqname {r},Zqtitle,zqsev,Zqsource,Zqorg,\
             zqhost.zqcorp.example,ZQDOM\\zquser,zqanalyst,zqreason,zqdevice,zqevidence\n",
            iso(NEW_YEAR + 86_400 * n as i64),
            r = n % 4
        )
    };
    let header = "id,closed_at,label,rule_id,rule_name,title,severity,source,organization,\
                  host,user,closed_by,reason,DeviceName,Zqorg raw\n";
    desk.write(
        "zqfile.csv",
        header.to_owned() + &(0..400).map(row).collect::<String>(),
    );
    let agent = Mock::new(|request| match request.number % 9 {
        0 => Reply::text(400, "no such host: zqhost, of Zqorg"),
        turn => Reply::json(json!({
            "verdict": if turn == 1 { "zqverdict" } else { "fp" },
            "confidence": 0.9,
            "model": "tuned-for-zqorg",
            "reasoning": "Zquser on ZQHOST (zqdevice, zqconnector) hit zq-db-7 and zq.example via \
                 10.44.0.9; zqid300, Zqname 1, Zqtitle; SHA-256 and CVE-2026-1234.",
        })),
    });
    desk.configure(json!({
        "connectors": {"zqconnector": {"type": "file", "path": "zqfile.csv"}},
        "agents": {"zqagent": {"url": agent.url}},
    }));
    desk.ok(
        "replay --connector-id zqconnector --agent zqagent --agent builtin:lookup \
         --repeats 2 --hide 'Zqorg raw' --name zqrun --resamples 20",
    );
    desk.env = vec![("PROBATIVE_SIGNING_KEY", SECRET)];
    for flags in ["", "--export-items"] {
        desk.ok(&format!(
            "bundle create latest --output bundle.json --token-map map.json {flags}"
        ));
        let bundle = desk.read("bundle.json").to_lowercase();
        assert_eq!(
            bundle.lines().find(|line| ["zq", "10.44", "127.0.0.1"]
                .iter()
                .any(|planted| line.contains(planted))),
            None
        );
        for item in ["\"examples\"", "finding_1", "sha-256 and cve-2026-1234"] {
            assert_eq!(bundle.contains(item), !flags.is_empty(), "{item}");
        }
        assert!(desk.read("map.json").contains("\"RULE_1\": \"zqrule0\""));
    }
    assert_eq!(payload(&desk)["privacy"]["egress"], "unverified");
}

#[test]
fn a_run_that_went_to_a_hosted_provider_needs_saying_so() {
    let mut desk = Desk::with_history(20);
    let reply = json!({
        "model": "m",
        "choices": [
            {
                "finish_reason": "stop",
                "message": {"role": "assistant", "content": "{\"verdict\": \"fp\"}"},
            },
        ],
    });
    let proxy = Mock::new(move |_| Reply::json(reply.clone()));
    desk.configure(json!({
        "agents": {
            "far": {
                "model": "openai/m",
                "base_url": "http://models.invalid/v1",
                "allow_http": true,
                "proxy": proxy.url,
            },
        },
    }));
    assert!(
        desk.ok("replay history.csv --agent far")
            .contains("Egress: hosted")
    );
    desk.env = vec![("PROBATIVE_SIGNING_KEY", SECRET)];
    desk.fails(
        "bundle create latest --output bundle.json",
        2,
        &["--hosted"],
    );
    desk.ok("bundle create latest --output bundle.json --hosted");
    assert_eq!(payload(&desk)["privacy"]["egress"], "hosted");
}
