use super::*;

fn redacted(names: &[(Kind, &str)], text: &str) -> String {
    let mut redactor = Redactor::default();
    for (kind, name) in names {
        redactor.learn(*kind, [*name]);
    }
    redactor.seal().unwrap().text(text)
}

#[test]
fn known_names_become_tokens_in_any_case_and_short_form() {
    let names = [
        (Kind::Host, "Vault.corp.example"),
        (Kind::User, "CORP\\Ülla"),
        (Kind::User, "bo"),
        (Kind::Organization, "北方电力"),
    ];
    assert_eq!(
        redacted(&names, "ÜLLA and Bo, both on VAULT, at 北方电力公司"),
        "USER_1 and USER_2, both on HOST_1, at ORG_1公司"
    );
    assert_eq!(
        redacted(
            &[(Kind::User, "CONTOSO\\jm")],
            "(CONTOSO\\jm, JM) of Contoso"
        ),
        "(USER_1, USER_1) of ORG_1"
    );
}

#[test]
fn patterns_and_host_shapes_are_removed() {
    for (text, expected) in [
        (
            "from 10.1.2.3:443, 10[.]1[.]2[.]3 and fe80::1ff:1",
            "from [address], [address] and [address]",
        ),
        (
            "mail a.b@x.example or see hxxps://x.example/a?b=c now",
            "mail [email] or see [url] now",
        ),
        (
            r"ran C:\Program Files\Acme\a.exe and /home/x/.ssh/id as LAB\eve",
            "ran [path] and [path] as [path]",
        ),
        (
            "password: hunter2 with Bearer abcdefghijklmnop",
            "[secret] with [secret]",
        ),
        ("ran with --password sunshine", "ran with [secret]"),
        (
            "then fin-db-07, PAY-GW, srv42 and wiki.corp were reached",
            "then [name], [name], [name] and [name] were reached",
        ),
    ] {
        assert_eq!(redacted(&[], text), expected);
    }
}

#[test]
fn public_names_and_ordinary_words_stay_readable() {
    let text = "SHA-256 of an x86-64 build, CVE-2026-1234, RFC-1918, T1059.001 and/or \
                    a well-known sign-in, e.g. the 3rd in 24h. \
                    Basic authentication, then cmd.exe and rundll32 on Office365.";
    assert_eq!(
        redacted(
            &[
                (Kind::Rule, "256"),
                (Kind::Finding, "1234"),
                (Kind::User, "x86")
            ],
            text
        ),
        text
    );
}

#[test]
fn a_token_is_never_a_real_name_and_a_number_gives_no_token_away() {
    assert_eq!(
        redacted(
            &[(Kind::Rule, "rule_1"), (Kind::Rule, "12")],
            "rule_1 fired 12 times"
        ),
        "RULE_2 fired [number] times"
    );
}
