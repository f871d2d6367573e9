//! Making keys, and the lists of connectors and agents.

use super::*;

const MAKE: &str = "POST /api/v1/keys";

#[test]
fn a_new_key_is_shown_once_and_has_only_its_scopes_in_the_callers_tenant() {
    let desk = Desk::for_serving(json!({}));
    let admin = desk.key("acme", &SCOPES);
    let stranger = desk.key("default", &SCOPES);
    let server = desk.serve();
    let body = json!({"name": "Ana", "scopes": ["reports:read"], "expires_in_days": 30});
    let made = server.expect(201, &admin, MAKE, body.clone());
    let key = made["key"].as_str().unwrap();
    assert_eq!(made["tenant"], "acme");
    let end: jiff::Timestamp = made["expires_at"].as_str().unwrap().parse().unwrap();
    assert_eq!(
        end.duration_since(jiff::Timestamp::now()).as_hours(),
        30 * 24 - 1
    );
    server.get(key, REPLAY);
    server.expect(403, key, MAKE, body);

    let keys = server.get(&admin, "/api/v1/keys");
    assert_eq!(each(&keys["items"], "label"), json!([null, "Ana"]));
    let audit = server.get(&admin, "/api/v1/audit");
    assert_eq!(
        item(&audit["items"], "target", id_of(&made))["scopes"],
        json!(["reports:read"])
    );
    for text in [keys.to_string(), audit.to_string(), desk.read("server.log")] {
        assert!(!text.contains(key));
    }
    assert_eq!(
        each(&server.get(&stranger, "/api/v1/keys")["items"], "label"),
        json!([null])
    );
}

#[test]
fn a_key_grants_no_scope_or_time_that_it_lacks_and_nothing_beyond_its_tenant() {
    let desk = Desk::for_serving(json!({}));
    let admin = desk.ok(
        "keys create --tenant default --scope admin,reports:read,metrics:read --expires-in 10d",
    );
    let admin = admin.trim();
    let server = desk.serve();
    for (status, more) in [
        (403, json!({"scopes": ["triage:write"]})),
        (403, json!({"scopes": ["metrics:read"]})),
        (422, json!({"scopes": ["everything"]})),
        (422, json!({"scopes": []})),
        (422, json!({"expires_in_days": 11})),
        (422, json!({"expires_in_days": 0})),
        (422, json!({"name": " "})),
        (422, json!({"tenant": "other"})),
    ] {
        let mut body = json!({"name": "Ana", "scopes": ["reports:read"]});
        merge(&mut body, &more);
        server.expect(status, admin, MAKE, body);
    }
    let keys = server.get(admin, "/api/v1/keys")["items"].take();
    assert_eq!(keys.as_array().unwrap().len(), 1);
    let made = server.expect(
        201,
        admin,
        MAKE,
        json!({"name": "Ana", "scopes": ["admin"]}),
    );
    assert_eq!(made["expires_at"], keys[0]["expires_at"]);
}
