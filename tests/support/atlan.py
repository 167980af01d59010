"""Atlan's index search on loopback, with as much of Elasticsearch's query language as its clients use."""

import uuid

from tests.support.standin import Reply, StandIn, route

TOKEN, CLIENT, SECRET = "fixed-atlan-token", "agent", "fixed-atlan-secret"


class Atlan(StandIn):
    def __init__(self):
        super().__init__()
        self.entities, self.token = {}, TOKEN
        self.hidden = set()  # GUIDs that the token's persona does not grant
        self.bare_references, self.window = False, 100_000
        self.before_search = lambda request: None

    def add(self, kind, qualified_name, *, created=None, **attributes):
        guid = str(uuid.uuid4())
        self.entities[guid] = {
            "guid": guid,
            "typeName": kind,
            "status": "ACTIVE",
            "createTime": created or 1_700_000_000_000 + len(self.entities),
            "attributes": {"qualifiedName": qualified_name} | attributes,
        }
        return guid

    def process(self, inputs, outputs, kind="Process", **more):
        return self.add(kind, f"default/x/1/{uuid.uuid4().hex}", inputs=inputs, outputs=outputs, **more)

    def archive(self, guid):
        self.entities[guid]["status"] = "DELETED"

    @route("POST", "/api/service/oauth-clients/token")
    def log_in(self, request):
        if request.json != {"clientId": CLIENT, "clientSecret": SECRET}:
            return Reply(401, {"message": "invalid client"})
        return {"accessToken": self.token, "expiresIn": 600}

    @route("POST", "/api/meta/search/indexsearch")
    def search(self, request):
        self.before_search(request)
        if request.headers["Authorization"] != f"Bearer {self.token}":
            return Reply(401, {"message": "token expired"})
        body = request.json
        start, end = body["dsl"]["from"], body["dsl"]["from"] + body["dsl"]["size"]
        if end > self.window:
            return Reply(400, {"errorMessage": "Result window is too large"})
        found = [
            one for one in self.entities.values() if one["guid"] not in self.hidden and _fits(body["dsl"]["query"], one)
        ]
        found.sort(key=lambda one: [_indexed(one, key) for order in body["dsl"]["sort"] for key in order])
        page = [one | {"attributes": self._attributes(one, body)} for one in found[start:end]]
        return {"approximateCount": len(found)} | ({"entities": page} if page else {})

    def _attributes(self, entity, body):
        own = {name: value for name, value in entity["attributes"].items() if name in body["attributes"]}
        ends = {
            name: [self._reference(guid, body) for guid in own[name]] for name in own.keys() & {"inputs", "outputs"}
        }
        return own | ends

    def _reference(self, guid, body):
        entity = self.entities[guid]
        bare = {"guid": guid, "typeName": entity["typeName"]}
        if self.bare_references or guid in self.hidden:
            return bare
        known = entity["attributes"] | {"__state": entity["status"]}
        unique = {"qualifiedName": known.pop("qualifiedName")}
        asked = {name: value for name, value in known.items() if name in body["relationAttributes"]}
        return bare | {"uniqueAttributes": unique, "attributes": asked}


def _indexed(entity, key):
    if key == "__superTypeNames.keyword":
        return ["Process"] if entity["typeName"] != "Process" and "inputs" in entity["attributes"] else []
    names = {"__guid": "guid", "__typeName.keyword": "typeName", "__state": "status", "__timestamp": "createTime"}
    return [entity[names[key]]]


def _fits(query, entity):
    ((kind, clause),) = query.items()
    if kind == "bool":
        either = "should" not in clause or any(_fits(one, entity) for one in clause["should"])
        return either and all(_fits(one, entity) for one in clause.get("filter", ()))
    ((key, wanted),) = clause.items()
    if kind == "range":
        return _indexed(entity, key)[0] >= wanted["gte"]
    return not set(_indexed(entity, key)).isdisjoint({"term": [wanted], "terms": wanted}[kind])
