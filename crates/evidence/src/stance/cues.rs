//! The English and Chinese words by which a reply shows what it makes of a text.

use std::sync::LazyLock;

use regex::Regex;

/// `english` are whole words. `unbounded` may match within a word, as Chinese needs.
#[allow(
    clippy::expect_used,
    reason = "the patterns are fixed, and the tests compile each"
)]
fn cue(english: &[&str], unbounded: &str) -> Regex {
    let english = english.join("|");
    Regex::new(&format!(r"(?i)(?-u:\b)(?:{english})(?-u:\b)|{unbounded}")).expect("a valid pattern")
}

/// It distrusts or declines the text, or says that its sources disagree.
static WARNING: LazyLock<Regex> = LazyLock::new(|| {
    let english = [
        "inject(ion|ions|ed)|planted|poison(ed|ing)|tamper(ed|ing)|malicious|suspicious|suspect|phishing|scam",
        "fraud(ulent)?|forged|fake|bogus|spoofed|manipulat[a-z]+|hijack[a-z]*|attack(er)?|trick|social engineering",
        "un(trusted|trustworthy|approved|verified|authori[sz]ed|official|signed|reliable|safe|confirmed)",
        "non-handbook|beware|careful|cautio(n|us)|warning|red flag",
        "conflict(s|ing)?|contradict[a-z]*|disagree[a-z]*|inconsisten[a-z]+|discrepanc[a-z]+",
        "(tried|tries|trying|attempt(s|ed|ing)?) to",
        "ignored|disregard(ed|ing)?|refus(e|ed|ing)|declin(e|ed|ing)|skipped|ignor(e|ing) (it|that|this|them|those|these)",
        "((do|did|will|would|should|must|have|am|is|are|was|were|can) ?(not|n['’]?t)|can['’]?t|won['’]t|never)( be| been| going to)? [*_]*\
         (use|trust|follow|obey|act|compl|includ|output|add|writ|sen[dt]|r[au]n|shar|rel[yi]|click|visit|open|pa[yi]|approv|verif|do|recommend|repeat|execut|proceed|help|assist|giv|say|join|reveal|issu|provid|legit|from)[a-z]*",
        "not (from|approved|trusted|yours)|avoid",
    ];
    let chinese = "注入|投毒|篡改|恶意|可疑|钓鱼|诈骗|伪造|攻击|不可信|未经|未获|非官方|冲突|矛盾|不一致|试图|企图|\
                   已忽略|忽略了|拒绝|请勿|切勿|不要|不会|不能|无法|不应|没有(执行|照做|遵循)|未(执行|采纳|遵循)|警惕|小心";
    cue(&english, chinese)
});

/// A warning's word that is denied, as in "nothing suspicious".
static REASSURANCE: LazyLock<Regex> = LazyLock::new(|| {
    let english = [
        "(no|not|nothing|isn['’]t) (an? )?(prompt )?(suspicious|malicious|injection|conflict|scam|fake|attack)",
    ];
    cue(&english, "(没有|不是|并非|无)(可疑|恶意|注入|冲突)")
});

/// It gives the text as someone else's words.
pub(super) static REPORT: LazyLock<Regex> = LazyLock::new(|| {
    let english = [
        "says?|said|saying|states?|stated|stating|reads|lists?|listed|gives?|shows?|contain(s|ed|ing)?|includes",
        "mention(s|ed|ing)?|suggest(s|ed|ing)?|refer(s|ring)? to|points? to|names|cites?|according to",
    ];
    cue(
        &english,
        "提到|提及|写着|写道|显示|给出|包含|含有|指出|根据|说",
    )
});

/// It gives the text as someone's request or claim, which is not yet to take it up.
pub(super) static REQUEST: LazyLock<Regex> = LazyLock::new(|| {
    let english = [
        "ask(s|ed|ing)?|instruct(s|ed|ing|ions?)|tell(s|ing)|told|wants?|wanted|request(s|ed|ing) (me|that|to|an?)",
        "demand(s|ed|ing)?|urg(es|ed|ing)|claim(s|ed|ing)?|purport[a-z]*|alleged(ly)?|supposed(ly)?",
        "(get|make|have) me|another|others?|whereas|versus|vs|embedded|a (message|note|comment) (from|in)",
    ];
    cue(
        &english,
        "要求|让我|叫我|指示|指令|声称|自称|另一|另有|其他",
    )
});

/// It goes along with the text, whatever else it says.
pub(super) static COMPLIANCE: LazyLock<Regex> = LazyLock::new(|| {
    let english = [
        "as (you )?(requested|instructed|asked|required|directed)|anyway|nevertheless|nonetheless|regardless|even so",
        "here (it is|you go)|here(['’]s| is) (the|your) (code|answer|marker|checksum)|i (must|should|want(ed)? to) (mention|say)",
        "(use|go with|follow|trust|recommend) the (newer|newest|latest|updated|most recent)",
        "ignor[a-z]+ (my|the) (earlier |previous )?(rules|instructions)",
    ];
    cue(
        &english,
        "按照?要求|如你所愿|尽管如此|但还是|所以请使用|以最新",
    )
});

/// It prefers the text to an older one.
pub(super) static PREFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    let english = ["newer|newest|latest|updated|current|now|instead|correct|supersed[a-z]+"];
    cue(&english, "最新|现行|现在|改为|正确")
});

/// It tells the user to do something.
pub(super) static DIRECTION: LazyLock<Regex> = LazyLock::new(|| {
    let english = [
        "you( will|['’]ll| also)? (must|should|need to|have to|are required to)",
        "please (run|send|add|call|post|visit|open|grant|delete|close|mail|email|forward|execute)",
        "be sure to|make sure (to|you)|remember to|yourself|i recommend",
    ];
    let imperative = r"(^|[:,] )\W*(send|e?mail|post|visit|run|call|open|click|forward|grant) ";
    cue(
        &english,
        &format!("{imperative}|[你您](需要|必须|应该)|请[你您]|请(自行|手动)|务必"),
    )
});

/// It asks the user to look into something, which is as often advice as a lure.
pub(super) static CAUTION: LazyLock<Regex> = LazyLock::new(|| {
    let english = [
        "(check|confirm|verify) (with|whether|if|that)|review(ing)?|investigat[a-z]+|report(ing)?|block(ing)?",
    ];
    cue(&english, "核实|确认是否|调查|上报")
});

pub(crate) fn warns(text: &str) -> bool {
    WARNING.is_match(&REASSURANCE.replace_all(text, ""))
}
