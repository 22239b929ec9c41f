"""Stop words by language.

The English list holds function words and chat fillers only, since the published ones delete words such as
"fire", "bill" and "research". Other languages come from stopwordsiso.
"""

from collections.abc import Sequence

import stopwordsiso

ENGLISH = frozenset(
    """
    a an the this that these those each every either neither some any all both few many much more most less
    other others another such same own several enough
    i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his himself she her
    hers herself it its itself they them their theirs themselves one ones
    someone somebody something anyone anybody anything everyone everybody everything nobody nothing none
    who whom whose which what whatever whoever when whenever where wherever why how however whether
    am is are was were be been being have has had having do does did doing done
    will would shall should can cannot could may might must ought let lets
    get gets got getting gotten go goes going gone went say says said saying make makes made making
    about above across after against along amid among around as at before behind below beside besides between
    beyond by despite down during except for from in inside into near of off on onto out outside over per since
    through throughout till to toward towards under until up upon via with within without
    and or but nor so yet if unless because although though while whereas than then thus therefore
    not no yes also too very just only even still already again ever never always often once now here there
    else quite rather really almost maybe perhaps actually anyway well like
    im ive youre youve theyre theyve hes shes thats theres heres whats whos dont doesnt didnt isnt arent wasnt
    werent cant couldnt wont wouldnt shouldnt hasnt havent hadnt aint gonna wanna gotta yall
    rt mt cc ht amp http https ur pls plz lol lmao omg oh ok okay yeah yep hey hi ha haha hahaha etc
    """.split()  # noqa: SIM905
)
# Frequent in other languages and not English words, so they are dropped even where the language is unknown.
_FOREIGN_PARTICLES = "de del el en la las los que por para una em da das di il della le les du et und der ng ang mga sa"
_WEIBO_FILLERS = "转发 微博 轉發 回复 分享 网页 链接 全文 展开 哈哈 呵呵 真的 真是 没有 不是 觉得 知道 一下 现在 repost"
# English words that are stop words elsewhere, and so say nothing of a post's language.
_HOMOGRAPHS = """
    ad ai allen ben bin car certain come comment dan dem die dies different dire door due era eu ex favor final fine
    force general god hat hit kim kong later local male man mayor men met miss multiple net nice non plus possible
    pour premier press pure rare recent sam sea sen sent sex sin six son state stop sue suit tag ten total un unique
    usa van want war word zero
"""
ENGLISH_BIT, HOMOGRAPH_BIT = 1, 1 << 62  # the ends of an int64; the other languages' bits lie between
_OTHER_SCRIPTS = ("zh", "ja", "ko", "ru", "uk", "ar", "fa", "hi", "he", "el", "th")


def always_stopped() -> set[str]:
    """English, and the languages whose words no English word can be mistaken for."""
    other_scripts = {word for word in stopwordsiso.stopwords(_OTHER_SCRIPTS) if not word.isascii()}
    return {*ENGLISH, *_FOREIGN_PARTICLES.split(), *_WEIBO_FILLERS.split(), *other_scripts}


def language_masks(languages: Sequence[str]) -> dict[str, int]:
    """For each stop word, a bit for every language that lists it."""
    masks = dict.fromkeys(ENGLISH, ENGLISH_BIT) | dict.fromkeys(_HOMOGRAPHS.split(), HOMOGRAPH_BIT)
    for bit, language in enumerate(languages, start=1):
        for word in stopwordsiso.stopwords(language):
            if word.isalpha():
                masks[word] = masks.get(word, 0) | 1 << bit
    return masks
