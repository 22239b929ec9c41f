"""The tweets.js of an X account archive: v1.1 tweets without their author, each in a wrapper."""

from microtopics.ingest.platforms import x_v1
from microtopics.ingest.platforms.x_text import earlier_versions
from microtopics.ingest.records import DELETION, Json, Record, at


def recognises(item: Json) -> bool:
    return at(item, "tweet", "full_text") is not None


def parse(item: Json) -> Record:
    tweet = item.get("tweet", item)
    post = x_v1.parse(tweet)
    edits = at(tweet, "edit_info", "initial") or at(tweet, "edit_info", "edit", "editControlInitial")
    post.replaces = earlier_versions(post.id, at(edits, "editTweetIds"))
    if tweet.get("deleted_at"):
        post.kind = DELETION
    return post
