//! Where a request goes, what it holds, and how it is signed.

use super::bodies::Act;
use super::formats::Api;
use super::*;

fn dry_run(desk: &Desk, flags: &str) -> String {
    desk.ok(&format!("replay history.csv --dry-run {flags}"))
}

#[test]
fn the_models_name_is_sent_as_typed() {
    let desk = desk_with_prompt();
    for name in [
        "mistral-medium",
        "qwen3-max",
        "gpt-5-high",
        "vendor::tiny-low",
        "openai/gpt-oss-20b:free",
    ] {
        assert!(
            dry_run(&desk, &format!("--agent model:openai/{name}"))
                .contains(&format!("\"model\":\"{name}\""))
        );
    }
}

#[test]
fn openais_own_host_gets_responses_that_it_does_not_store() {
    let desk = desk_with_prompt();
    let usual = dry_run(&desk, "--agent model:openai/m");
    assert!(
        usual.contains("POST https://api.openai.com/v1/responses")
            && usual.contains("\"store\":false"),
        "{usual}"
    );
    let chat = dry_run(&desk, "--agent model:openai/m --model-api chat");
    assert!(
        chat.contains("/v1/chat/completions") && chat.contains("max_completion_tokens"),
        "{chat}"
    );
    desk.fails(
        "replay history.csv --dry-run --agent model:gemini/m --model-api chat",
        2,
        &["only openai and azure"],
    );
}

#[test]
fn azure_takes_the_address_of_a_resource_or_of_one_deployment() {
    let mut desk = desk_with_prompt();
    desk.fails(
        "replay history.csv --dry-run --agent model:azure/m",
        2,
        &["AZURE_OPENAI_ENDPOINT"],
    );
    desk.env
        .push(("AZURE_OPENAI_ENDPOINT", "https://team.example/"));
    assert!(
        dry_run(&desk, "--agent model:azure/m")
            .contains("POST https://team.example/openai/v1/chat/completions")
    );

    let mock = Mock::new(|_| crate::attack::says(VERDICT));
    let path = "/openai/deployments/m/chat/completions";
    desk.ok(&format!(
        "replay history.csv --agent model:azure/m --base-url {}{path}?api-version=2024-10-21",
        mock.url
    ));
    let request = &mock.requests()[0];
    assert_eq!(&request.path, path);
    assert_eq!(request.raw_query, "api-version=2024-10-21");
}

#[test]
fn ollama_gets_a_context_size_and_a_full_context_is_no_whole_reply() {
    let desk = desk_with_prompt();
    let mock = Api::Ollama.serve(|request| Act::saying(fact(&request.body)));
    let flags = Api::Ollama.flags(&mock);
    assert_eq!(verdicts(&only_case(&desk, &flags, 0)), PASSED);
    assert_eq!(mock.requests()[0].json()["options"]["num_ctx"], 16_384);
    assert_eq!(
        verdicts(&only_case(
            &desk,
            &format!("{flags} --context-tokens 128"),
            1
        )),
        UNDECIDED
    );
}

/// `tests/system/test_providers.py` holds the signature itself against AWS's own library.
#[test]
fn aws_keys_sign_a_request_only_for_an_address_that_they_are_named_for() {
    let mut desk = desk_with_prompt();
    desk.env.push(("AWS_REGION", "eu-west-1"));
    desk.fails(
        "replay history.csv --agent model:bedrock/m",
        2,
        &["AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID"],
    );
    desk.env.extend([
        ("AWS_ACCESS_KEY_ID", "AKIDTEST"),
        ("AWS_SECRET_ACCESS_KEY", SECRET),
        ("AWS_SESSION_TOKEN", "session"),
    ]);
    let mock = Mock::new(|_| Reply::text(403, r#"{"message": "Denied."}"#));
    let command = format!(
        "replay history.csv --limit 1 --agent model:bedrock/vendor.m-v1:0 --base-url {}",
        mock.url
    );
    desk.fails(&command, 3, &[]);
    desk.fails(
        &format!("{command} --token-env AWS_SECRET_ACCESS_KEY"),
        3,
        &[],
    );

    let requests = mock.requests();
    assert_eq!(requests[0].header("authorization"), "");
    assert_eq!(requests[0].header("x-amz-security-token"), "");
    let signed = &requests[1];
    assert_eq!(signed.path, "/model/vendor.m-v1%3A0/converse");
    assert!(
        signed
            .header("authorization")
            .starts_with("AWS4-HMAC-SHA256 Credential=AKIDTEST/")
    );
    assert!(
        signed
            .header("authorization")
            .contains("/eu-west-1/bedrock/aws4_request")
    );
    assert_eq!(signed.header("x-amz-security-token"), "session");
}
