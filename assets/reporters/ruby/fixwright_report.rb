# Writes the event lines that src/verify/suites/reports/events.ts reads, for RSpec, minitest and test-unit.
# It loads before Bundler, so it requires no gem, not even json: the project may lock another version.
module FixwrightReport
  MESSAGE_CHARACTERS = 4000

  class Report
    # Nil inside another runner's tests.
    def self.claim(runner)
      directory = ENV.delete('FIXWRIGHT_REPORTS')
      directory && new(directory, runner)
    end

    def initialize(directory, runner)
      @directory = directory
      @file = File.open("#{directory}/#{Process.clock_gettime(Process::CLOCK_REALTIME, :millisecond)}-#{Process.pid}.events", 'ab')
      @file.sync = true
      add('start', runner: runner)
    end

    def add(event, fields = {})
      pairs = { event: event }.merge(fields).compact.map { |key, value| "\"#{key}\":#{quote(value)}" }
      @file.write("{#{pairs.join(',')}}\n")
    end

    def finish
      add('end')
      ENV['FIXWRIGHT_REPORTS'] = @directory
    end

    private

    def quote(value)
      text = value.to_s.dup.force_encoding('UTF-8').scrub[0, MESSAGE_CHARACTERS]
      "\"#{text.gsub(/["\\\x00-\x1f]/) { |character| format('\\u%04x', character.ord) }}\""
    end
  end

  SEPARATOR = " \u203A ".freeze
  # Tests may change the folder.
  START = Dir.pwd

  def self.path(file)
    file && File.expand_path(file, START)
  end

  def self.describe(error)
    ["#{error.class}: #{error.message}", *Array(error.backtrace).grep_v(%r{/gems/|/lib/ruby/}).first(10)].join("\n")
  end

  module RSpecReporter
    def start(*)
      fixwright_report
      super
    end

    def example_started(example)
      fixwright_report&.add('begin', fixwright_identity(example))
      super
    end

    def example_finished(example)
      result = example.execution_result
      status = { passed: 'passed', pending: 'skipped' }.fetch(result.status, 'failed')
      message = FixwrightReport.describe(result.exception) if status == 'failed' && result.exception
      fixwright_report&.add('test', fixwright_identity(example).merge(status: status, message: message))
      super
    end

    # One file that does not load keeps every file from running, so the fault's scope is the whole run.
    def notify_non_example_exception(error, context)
      file = FixwrightReport.path(context[/while loading (.+)\.$/, 1])
      message = FixwrightReport.describe(error)
      fixwright_report&.add('fault', name: file || context, scope: '', file: file, message: message)
      super
    end

    def close
      fixwright_report&.finish
      super
    end

    private

    def fixwright_report
      @fixwright_report = Report.claim('rspec') unless defined?(@fixwright_report)
      @fixwright_report
    end

    # Examples may run in any order, so those of one name are numbered as they were defined.
    def fixwright_identity(example)
      @fixwright_names ||= RSpec.world.all_examples.group_by { |each| fixwright_name(each) }.flat_map do |name, alike|
        alike.each_with_index.map { |each, index| [each.id, index.zero? ? name : "#{name} ##{index + 1}"] }
      end.to_h
      name = @fixwright_names[example.id] ||= fixwright_name(example)
      { name: name, file: FixwrightReport.path(example.metadata[:rerun_file_path]) }
    end

    # An example with no title gets one only if it reaches its matcher, so its line of source names it.
    def fixwright_name(example)
      metadata = example.metadata
      title = metadata[:description].to_s
      if title.empty? && File.file?(metadata[:absolute_file_path])
        title = File.readlines(metadata[:absolute_file_path], encoding: 'UTF-8')[metadata[:line_number] - 1].to_s.scrub.strip
      end
      groups = example.example_group.parent_groups.reverse.map(&:description)
      [FixwrightReport.path(metadata[:rerun_file_path]), *groups, title].reject(&:empty?).join(SEPARATOR)
    end
  end

  # The real paths in one of the files that activate.sh describes. Nil if it is absent, and inside another runner's tests.
  def self.listed(name)
    list = ENV['FIXWRIGHT_REPORTS'] && File.join(File.dirname(ENV['FIXWRIGHT_REPORTS']), name)
    return unless list && File.file?(list)

    File.readlines(list, encoding: 'UTF-8').map(&:chomp).select { |file| File.exist?(file) }.map { |file| File.realpath(file) }
  end

  module RSpecConfiguration
    def files_to_run
      only = FixwrightReport.listed('selection')
      excluded = FixwrightReport.listed('excluded') || []
      super.select do |file|
        path = File.exist?(file) ? File.realpath(file) : file
        (only.nil? || only.include?(path)) && !excluded.include?(path)
      end
    end

    # A failure must not hide the examples after it.
    def fail_fast
      nil
    end
  end

  # Every result passes through this reporter, whichever others a plugin installs, and also from Rails's workers.
  module MinitestReporter
    def start
      @fixwright_report = Report.claim('minitest')
      super
    end

    def prerecord(owner, name)
      @fixwright_report&.add('begin', name: fixwright_name(owner.name, name))
      super
    end

    def record(result)
      status = result.skipped? ? 'skipped' : result.passed? ? 'passed' : 'failed'
      owner = result.respond_to?(:klass) ? result.klass : result.class.name
      file = result.source_location.first if result.respond_to?(:source_location)
      message = result.failures.map { |failure| "#{failure.message}\n#{failure.location}" }.join("\n") if status == 'failed'
      file = nil if file == 'unknown'
      @fixwright_report&.add('test', name: fixwright_name(owner, result.name), file: FixwrightReport.path(file), status: status, message: message)
      super
    end

    def report
      @fixwright_report&.finish
      super
    end

    private

    # The number in a spec's name changes when a test is added above it.
    def fixwright_name(owner, name)
      "#{owner}#{SEPARATOR}#{name.to_s.sub(/\Atest_\d{4}_(?!anonymous\z)/, '')}"
    end
  end

  module TestUnitMediator
    def run
      report = Report.claim('test-unit')
      return super unless report

      faults = []
      identify = lambda do |test|
        file = test.method(test.method_name).source_location&.first if test.respond_to?(test.method_name)
        { name: "#{test.class.name}#{SEPARATOR}#{test.local_name}", file: FixwrightReport.path(file) }
      end
      add_listener(Test::Unit::TestResult::FAULT) { |fault| faults << fault }
      add_listener(Test::Unit::TestCase::STARTED_OBJECT) do |test|
        faults.clear
        report.add('begin', identify.call(test))
      end
      add_listener(Test::Unit::TestCase::FINISHED_OBJECT) do |test|
        failures = faults.select { |fault| %w[Failure Error].include?(fault.label) }
        is_skipped = faults.any? { |fault| %w[Omission Pending].include?(fault.label) }
        status = failures.any? ? 'failed' : is_skipped ? 'skipped' : 'passed'
        report.add('test', identify.call(test).merge(status: status, message: failures.first&.long_display))
      end
      super.tap { report.finish }
    end
  end

  HOOKS = {
    'RSpec::Core::Reporter' => RSpecReporter,
    'RSpec::Core::Configuration' => RSpecConfiguration,
    'Minitest::CompositeReporter' => MinitestReporter,
    'Test::Unit::UI::TestRunnerMediator' => TestUnitMediator
  }.freeze
  # A class may define a `name` of its own.
  NAME = Module.instance_method(:name)

  # The project loads its runner itself, so each hook waits for its class.
  if ENV['FIXWRIGHT_REPORTS']
    TracePoint.new(:end) do |trace|
      hook = HOOKS[NAME.bind(trace.self).call]
      trace.self.prepend(hook) if hook
    end.enable
  end
end
