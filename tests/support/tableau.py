"""Tableau's sign-in, Metadata API and list of data sources, on loopback."""

import re

from tests.support.standin import Reply, StandIn, route

NAME, SECRET = "agent", "fixed-tableau-secret"


class Tableau(StandIn):
    def __init__(self, site):
        super().__init__()
        self.site, self.nodes, self.content_urls = site, {}, {}
        self.session, self.sign_ins = None, 0
        self.node_limit, self.warning = 20_000, None

    def add(self, kind, key, name=None, **members):
        self.nodes.setdefault(kind, {})[key] = {"id": key, "name": name or key} | members
        return {"id": key}

    def admit(self, request):
        if not request.path.endswith("signin") and request.headers.get("X-Tableau-Auth", "") != self.session:
            raise Reply(401, {"error": {"code": "401002"}})

    @route("POST", r"/api/[\d.]+/auth/signin")
    def sign_in(self, request):
        wanted = {
            "personalAccessTokenName": NAME,
            "personalAccessTokenSecret": SECRET,
            "site": {"contentUrl": self.site},
        }
        if request.json != {"credentials": wanted}:
            return Reply(401, {"error": {"code": "401001"}})
        self.sign_ins += 1
        self.session = f"tableau-session-{self.sign_ins}"  # which ends the one before
        return {"credentials": {"token": self.session, "site": {"id": "site-luid"}}}

    @route("POST", r"/api/[\d.]+/auth/signout")
    def sign_out(self, request):
        self.session = None
        return Reply(204)

    @route("GET", r"/api/[\d.]+/sites/site-luid/datasources")
    def datasources(self, request):
        listed = [{"id": key, "contentUrl": url} for key, url in self.content_urls.items()]
        at = int(request.query["pageNumber"])  # one a page, whatever was asked for
        return {"pagination": {"totalAvailable": str(len(listed))}, "datasources": {"datasource": listed[at - 1 : at]}}

    @route("POST", "/api/metadata/graphql")
    def graphql(self, request):
        query, variables = request.json["query"], request.json["variables"]
        assert query.count("{") == query.count("}")
        alias, kind = re.search(r"(\w+): (\w+)Connection\(first: \$first, after: \$after\)", query).groups()
        asked, everything = set(re.findall(r"\w+", query)), list(self.nodes.get(kind, {}).values())
        start = int(variables["after"] or 0)
        end = start + variables["first"]
        nodes = [{key: value for key, value in one.items() if key in asked} for one in everything[start:end]]
        codes = [self.warning] if self.warning else []
        if str(nodes).count("{") > self.node_limit:
            nodes, codes = [{"id": one["id"], "name": one["name"]} for one in nodes], ["NODE_LIMIT_EXCEEDED"]
        page = {"nodes": nodes, "pageInfo": {"hasNextPage": end < len(everything), "endCursor": str(end)}}
        errors = [
            {"message": "Showing partial results.", "extensions": {"code": code, "severity": "WARNING"}}
            for code in codes
        ]
        return {"data": {alias: page}} | ({"errors": errors} if errors else {})
