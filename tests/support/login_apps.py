"""A real Django admin and a real WordPress, each with one user who can log in.

Start them inside `namespace.loopback_only()`. `.ci/login-apps` unpacks their code, which is only
read: each keeps its settings and its data in a temporary folder.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support import needs
from tests.support.application import Application
from tests.support.nginx import free_port, listening
from tests.support.waiting import PATIENCE

APPS = Path(__file__).parents[2] / ".apps"
USER, PASSWORD = "alice", "correct-horse-battery"
POSTS = [f"Harbour notes {number}" for number in range(1, 16)]
PRIVATE_POST = "Notes for members"


def _run(*command, **details):
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **details)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class App(Application):
    """A running application with a login form."""

    @property
    def login_url(self):
        return self.url(self.LOGIN)

    @contextmanager
    def serving(self, command, **details):
        with (
            (self.home / "server.log").open("w") as log,
            listening(command, self.port, stdout=log, stderr=log, **details),
        ):
            yield self


class Django(App):
    LOGIN = "/admin/login/?next=/admin/"
    LOG_LINE = r'"(?P<method>\w+) (?P<path>\S+) HTTP/1.1" (?P<status>\d{3})'

    def __init__(self, home):
        super().__init__(home)
        self.environment = os.environ | {"PYTHONPATH": str(needs.folder(APPS / "django"))}
        self.manage = [sys.executable, home / "manage.py"]

    def python(self, code):
        """Run code in the application, and return what it prints."""
        return _run(*self.manage, "shell", "-v", "0", "-c", code, env=self.environment)

    def end_sessions(self):
        self.python("Session.objects.all().delete()")


class WordPress(App):
    LOGIN = "/wp-login.php"
    LOG_LINE = r"\[(?P<status>\d{3})\]: (?P<method>\w+) (?P<path>\S+)"

    def php(self, code, before=""):
        """Run code in the application, and return what it prints."""
        script = f"<?php {before} require '{self.home}/root/wp-load.php'; {code}"
        return _run(needs.program("php"), input=script)

    def contents(self):
        """Return what a visitor could change: posts, comments, edit locks, users and the theme."""
        return self.php(
            "foreach (['posts', 'postmeta', 'comments', 'terms', 'users'] as $table)"
            "  print_r($wpdb->get_results('SELECT * FROM wp_' . $table));"
            "print_r([get_option('stylesheet'), get_option('active_plugins')]);"
        )

    def end_sessions(self):
        self.php("WP_Session_Tokens::destroy_all_for_all_users();")


@contextmanager
def django():
    """Run a new project's admin for as long as the block lasts. USER is its superuser."""
    with tempfile.TemporaryDirectory(prefix="django") as home:
        app = Django(Path(home))
        _run(sys.executable, "-m", "django", "startproject", "coast", home, env=app.environment)
        app.python(
            "from django.core.management import call_command; call_command('migrate');"
            f"User.objects.create_superuser({USER!r}, password={PASSWORD!r});"
            "Group.objects.create(name='Lighthouse keepers')"
        )
        command = [*app.manage, "runserver", "--noreload", f"127.0.0.1:{app.port}"]
        with app.serving(command, env=app.environment):
            yield app


@contextmanager
def wordpress():
    """Run WordPress for as long as the block lasts, with POSTS, and PRIVATE_POST for USER alone."""
    code = needs.folder(APPS / "wordpress").resolve()
    with tempfile.TemporaryDirectory(prefix="wordpress") as home, _mariadb(Path(home)) as database:
        app, root = WordPress(Path(home)), Path(home, "root")
        # PHP follows links to find a script's folder, so the settings must be beside a copy.
        shutil.copytree(code / "usr/share/wordpress", root, ignore_dangling_symlinks=True)
        (root / "wp-config.php").write_text(
            "<?php define('DB_NAME', 'coast'); define('DB_USER', 'root');\n"
            f"define('DB_PASSWORD', ''); define('DB_HOST', '127.0.0.1:{database}');\n"
            f"define('WP_HOME', '{app.origin}'); define('WP_SITEURL', '{app.origin}');\n"
            "define('WP_HTTP_BLOCK_EXTERNAL', true); define('DISABLE_WP_CRON', true);\n"
            "$table_prefix = 'wp_'; require_once ABSPATH . 'wp-settings.php';\n"
        )
        posts = [(title, "publish") for title in POSTS] + [(PRIVATE_POST, "private")]
        app.php(
            "require ABSPATH . 'wp-admin/includes/upgrade.php';"
            f"wp_install('Coast', '{USER}', 'alice@example.org', true, '', '{PASSWORD}');"
            "update_option('show_avatars', 0); $wp_rewrite->set_permalink_structure('');"
            + "".join(
                f"wp_insert_post(['post_title' => '{title}', 'post_status' => '{status}',"
                f" 'post_author' => 1, 'post_content' => 'The keeper wrote {title.lower()}.']);"
                for title, status in posts
            ),
            before="define('WP_INSTALLING', true); function wp_mail() {}",
        )
        php = [needs.program("php"), "-d", "opcache.enable_cli=1"]
        with app.serving([*php, "-S", f"127.0.0.1:{app.port}", "-t", root]):
            yield app


@contextmanager
def _mariadb(home):
    """Run a server that asks for no password and has one empty database, and yield its port."""
    port = free_port()
    (home / "data/coast").mkdir(parents=True)
    command = [needs.program("mariadbd"), "--no-defaults", f"--datadir={home}/data"]
    command += [f"--socket={home}/socket", f"--port={port}", "--bind-address=127.0.0.1"]
    command += ["--skip-grant-tables", "--skip-innodb", "--default-storage-engine=MyISAM"]
    command += ["--user=root"] if os.getuid() == 0 else []
    with listening(command, port, stderr=subprocess.DEVNULL):
        yield port
