"""A conforming server with one skill to mutate and one that stays healthy. It does not use our parser."""

import contextlib
from urllib.parse import quote, unquote

from tests.servers.scripted import ScriptedServer, skill_md

DESCRIPTION = "Does one thing well."


class MutatedServer(ScriptedServer):
    def __init__(self, random, *, modern):
        """`random` picks what should make no difference: names, order, pages and directory reads."""
        super().__init__(
            {}, modern=modern, directory_read=random.random() < 0.7, page_size=random.choice([1, 100, 100])
        )
        self.random = random
        self.left_out = 0  # skills missing from the listing
        self.spellings = {}  # the start of a path -> how URIs spell it, with the scheme
        self.name = random.choice(["greet", "pdf-forms", "a1"])
        self.root = random.choice(["", "", "acme/", "acme/billing/"]) + self.name
        for root in random.sample([self.root, "healthy"], 2):
            self.add_skill(root)
        self.add_file("notes.md")
        self.add_file("assets/logo.png", b"\x89PNG\xff" + bytes(range(90)))

    def add_skill(self, root):
        name = root.rpartition("/")[2]
        self.files[f"{root}/SKILL.md"] = skill_md(name, description=DESCRIPTION)
        self.frontmatter[root] = {"name": name, "description": DESCRIPTION}

    def add_file(self, path, content=b"one\ntwo\n", spelled=None):
        self.files[f"{self.root}/{path}"] = content
        if spelled is not None:
            self.spellings[f"{self.root}/{path}"] = f"{self.uri(self.root)}/{spelled}"

    def write_skill_file(self, text, fields):
        """Set the SKILL.md, with NAME replaced by the skill's name. `fields` are added to the listing."""
        name = self.name
        if name.isdigit() and '"NAME"' not in text:
            name = f'"{name}"'
        self.files[f"{self.root}/SKILL.md"] = text.replace("NAME", name).encode(errors="surrogateescape")
        self.frontmatter[self.root] = {"name": self.name, "description": DESCRIPTION} | fields

    def rename(self, name):
        old = self.root
        self.root = old.removesuffix(self.name) + name
        self.name = name
        self.files = {path.replace(old + "/", self.root + "/"): data for path, data in self.files.items()}
        self.add_skill(self.root)

    def edit(self, method, function):
        """Edit a result, unless an earlier mutation removed the part to change."""

        def edit_if_there(result, params):
            with contextlib.suppress(LookupError, TypeError, AttributeError):
                function(result, params)

        super().edit(method, edit_if_there)

    def edit_entry(self, function, methods=("skills/list", "skills/get")):
        """`function(entry)` changes the mutated skill's entry in place."""

        def edit(result, params):
            entries = result.get("skills", [result.get("skill")])
            for entry in entries if isinstance(entries, list) else ():
                if isinstance(entry, dict) and entry.get("uri") == self.uri(f"{self.root}/SKILL.md"):
                    function(entry)

        for method in methods:
            self.edit(method, edit)

    def edit_read(self, path, function):
        """`function(result)` changes the read of one of the mutated skill's files in place."""
        self.edit_at("resources/read", f"/{path}", function)

    def edit_at(self, method, below_root, function):
        def edit(result, params):
            if self._path(params) == self.root + below_root:
                function(result)

        self.edit(method, edit)

    def answer_at(self, method, below_root, outcome):
        self.answer(method, lambda params: outcome if self._path(params) == self.root + below_root else None)

    def edit_handshake(self, function):
        for method in ("server/discover", "initialize"):
            self.edit(method, lambda result, _: function(result))

    @property
    def skill_count(self):
        return len(self._roots()) - self.left_out

    def uri(self, path):
        for start in sorted(self.spellings, key=len, reverse=True):
            if path == start or path.startswith(start + "/"):
                return self.spellings[start] + quote(path.removeprefix(start))
        return super().uri(path)

    def _path(self, params):
        uri = params["uri"]
        for start, spelled in sorted(self.spellings.items(), key=lambda pair: -len(pair[1])):
            if uri == spelled or uri.startswith(spelled + "/"):
                return start + unquote(uri.removeprefix(spelled))
        return super()._path(params)

    def _on_resources_list(self, params):
        def resource(root):
            about = {"name": root.rpartition("/")[2], "description": DESCRIPTION}
            return self._describe(f"{root}/SKILL.md") | about

        return self._page("resources", self._roots()[:3], params, resource)
