# Runs Debian's Redmine with its settings, database and files in a folder of their own.
#
#     ruby redmine.rb HOME seed < content.json
#     ruby redmine.rb HOME serve PORT

CODE = "/usr/share/redmine"
HOME, ACTION, PORT = ARGV.shift(3)

# Redmine's Gemfile lacks WEBrick, so Bundler would take it off the load path.
webrick = Gem::Specification.find_by_name("webrick").full_require_paths
require "#{CODE}/config/boot"
$LOAD_PATH.push(*webrick, "#{CODE}/lib")
require "pathname"
require "redmine/multi_tenancy"
def Redmine.root = Pathname.new(HOME)
Dir.chdir(CODE)
require "#{CODE}/config/environment"

def attach(container, files, author)
  files.each do |name, content|
    file = StringIO.new(content.unpack1("m"))
    Attachment.create!(container: container, file: file, filename: name, author: author)
  end
end

def seed(content)
  ActiveRecord::Migration.verbose = false
  ActiveRecord::Base.connection.migration_context.migrate
  ActiveRecord::Base.descendants.each(&:reset_column_information)
  Redmine::DefaultData::Loader.load("en")
  Setting.rest_api_enabled = "1"
  Setting.text_formatting = "common_mark"
  Setting.notified_events = []
  admin = User.current = User.find_by!(admin: true)
  admin.update!(login: content["user"], password: content["password"], must_change_passwd: false)

  content["projects"].each do |fields|
    project = Project.create!(fields.slice("name", "identifier", "description", "is_public"))
    Member.create!(project: project, principal: admin, roles: [Role.givable.first])
    fields["issues"].each do |given|
      issue = Issue.create!(
        project: project, tracker: Tracker.first, author: admin,
        subject: given["subject"], description: given["description"]
      )
      attach(issue, given["files"], admin)
      given["comments"].each { |text| Journal.create!(journalized: issue, user: admin, notes: text) }
    end
    fields["pages"].each do |given|
      page = WikiPage.new(wiki: project.reload.wiki, title: given["title"])
      page.save_with_content(WikiContent.new(text: given["text"], author: admin)) or raise
      attach(page, given["files"], admin)
    end
  end
end

def serve(port)
  require "webrick"
  log = File.open("#{HOME}/server.log", "w").tap { |file| file.sync = true }
  Rack::Handler::WEBrick.run(
    # One request at a time: a thread that waits for SQLite's lock keeps its holder from running.
    Rack::Lock.new(Rails.application),
    Host: "127.0.0.1", Port: port, Logger: WEBrick::Log.new($stderr, WEBrick::Log::ERROR),
    AccessLog: [[log, WEBrick::AccessLog::COMMON_LOG_FORMAT]]
  ) { |server| trap("TERM") { server.shutdown } }
end

ACTION == "seed" ? seed(JSON.parse($stdin.read)) : serve(Integer(PORT))
