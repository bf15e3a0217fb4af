# Has RSpec's reporter tell todo-lint of each example, beside the project's own formatters.
require "rspec/core"

module TodoLintProbe
  OUTCOMES = { passed: "passed", failed: "failed", pending: "skipped" }.freeze

  # Takes the folder out of the environment, so that a run inside an example reports nothing.
  def self.install
    folder = ENV.delete("TODO_LINT_REPORTS")
    return unless folder && File.directory?(folder)

    @file = File.open(File.join(folder, "rspec-#{Process.pid}-#{Time.now.to_f}.jsonl"), "wb")
    @file.sync = true
    RSpec::Core::Reporter.prepend(self)
  end

  # JSON is written by hand: loading that library here could clash with the version in the Gemfile.
  def self.write(event)
    fields = event.map { |key, value| %("#{key}": #{value.is_a?(String) ? quote(value) : value}) }
    @file.write("{#{fields.join(', ')}}\n")
  end

  def self.quote(text)
    %("#{text.b.gsub(/["\\\x00-\x1f]/n) { |char| format('\\u%04x', char.ord) }}")
  end

  def example_finished(example)
    title = example.full_description.scrub.gsub(/(?<=\.rb):\d+|:0x\h{8,}/, "")
    outcome = RSpec.configuration.dry_run? ? "skipped" : OUTCOMES.fetch(example.execution_result.status)
    file = File.expand_path(example.metadata[:rerun_file_path])
    TodoLintProbe.write(file: file, title: title, outcome: outcome, message: example.exception&.message.to_s.scrub)
    super
  end

  def notify_non_example_exception(exception, context)
    file = context[/[Ww]hile loading (\S+?)(?:\.$| a )/, 1]
    TodoLintProbe.write(unloaded: File.expand_path(file), message: exception.message.to_s.scrub) if file
    super
  end

  def finish
    TodoLintProbe.write(finished: !RSpec.world.wants_to_quit && !RSpec.world.non_example_failure)
    super
  end
end

TodoLintProbe.install
