"""Stop words by language.

The English list holds function words and chat fillers only, since the published ones delete words such as
"fire", "bill" and "research". Other languages come from stopwordsiso.
"""

import unicodedata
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
# The lists of Greek, Japanese, Korean and Thai come from ancient or formal writing, and lack what people say.
_SPOKEN_FILLERS = """
    είναι ειναι ήταν ηταν έχει εχει έχω εχω έχουν εχουν από απο ότι οτι όχι οχι ναι μου σου μας σας τους τις της στα
    στις στους στη στην ένα ενα ένας μια μία αυτό αυτο αυτή αυτη αυτά αυτα αυτός αυτές αυτοί εγώ εγω εσύ εσυ εμείς εσείς
    όλα ολα όλοι ολοι όλο όλη κάθε κάτι κατι γιατί γιατι επειδή αλλά αλλα όμως όταν οταν όπως πώς πού τώρα τωρα εδώ εδω
    πολύ πολυ πιο μόνο μονο ακόμα μέχρι μετά πριν μέσα κάνει κανει ρε κι
    ありがとう ください なので だから だけど けれど じゃない ちゃん みたい やっぱり ちょっと とても すごい めっちゃ
    めちゃ ちゃう ちゃんと という そんな こんな あんな そういう こういう なんか なんて くらい ぐらい たくさん みんな
    ました ません でしょう だろう なかった ばかり しかない なさい わたし あなた いつも ずっと もっと 僕 俺 方 事 時
    하다 되다 없다 않다 보다 가다 오다 주다 받다 싶다 그렇다 이렇다 어떻다 대하다 위하다 진짜 정말 지금 때문 정도
    ครับ คับ ค่ะ คะ นะ น่ะ จ้า จ้ะ ล่ะ เนี่ย ไหม มั้ย ผม ฉัน เค้า คุณ มัน นี่ นั่น ไม่มี ไม่ได้ ไม่ใช่ จน แค่ ยิ่ง จริง กำลัง ทำไม
"""
# English words that are stop words elsewhere, and so say nothing of a post's language.
_HOMOGRAPHS = """
    ad ai allen ben bin car certain come comment dan dem die dies different dire door due era eu ex favor final fine
    force general god hat hit kim kong later local male man mayor men met miss multiple net nice non plus possible
    pour premier press pure rare recent sam sea sen sent sex sin six son state stop sue suit tag ten total un unique
    usa van want war word zero
"""
ENGLISH_BIT, HOMOGRAPH_BIT = 1, 1 << 62  # the ends of an int64; the other languages' bits lie between
# Their lists hold English words such as "dog", "end" and "fire", so a post in one of them must also have an accent.
ACCENTED_LANGUAGES = ("ca", "cs", "da", "et", "fi", "hu", "lt", "no", "ro")
_OTHER_SCRIPTS = ("zh", "ja", "ko", "ru", "uk", "ar", "fa", "hi", "he", "el", "th", "bn", "gu", "hy", "mr", "ur")


def normal_form(text: str) -> str:
    """NFKC, except for the vowel "am" of Thai and Lao, which it would take apart and dictionaries have whole."""
    return unicodedata.normalize("NFKC", text).replace("\u0e4d\u0e32", "\u0e33").replace("\u0ecd\u0eb2", "\u0eb3")


def always_stopped() -> set[str]:
    """English, and the languages whose words no English word can be mistaken for."""
    other_scripts = {normal_form(word) for word in stopwordsiso.stopwords(_OTHER_SCRIPTS) if not word.isascii()}
    return {*ENGLISH, *_FOREIGN_PARTICLES.split(), *_WEIBO_FILLERS.split(), *_SPOKEN_FILLERS.split(), *other_scripts}


def language_masks(languages: Sequence[str]) -> dict[str, int]:
    """For each stop word, a bit for every language that lists it."""
    masks = dict.fromkeys(ENGLISH, ENGLISH_BIT) | dict.fromkeys(_HOMOGRAPHS.split(), HOMOGRAPH_BIT)
    for bit, language in enumerate(languages, start=1):
        for word in stopwordsiso.stopwords(language):
            if word.isalpha():
                masks[word] = masks.get(word, 0) | 1 << bit
    return masks
