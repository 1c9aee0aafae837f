# Burns CPU time in one shape of Ruby code after another. Usage: shapes.rb SECONDS SHAPE...
require "zlib"

SECONDS = ARGV.shift.to_f

def now = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

def burn(seconds = SECONDS)
  stop = now + seconds
  while now < stop
    i = 0
    i += 1 while i < 5000
  end
end

module Text
  class Parser
    @limit = "Misleading"

    def self.parse = new.feed

    def feed
      "a" =~ /a/
      [1].each { burn }
    end
  end
end

def methods_ = Text::Parser.parse

def lines
  stop = now + 2 * SECONDS
  padding = Array.new(40) { |i| i.to_s + i.to_s }.map(&:size).sum + [1, 2, 3].sum + [4, 5].sum
  padding += stop.to_i + stop.ceil + stop.floor + stop.round + stop.abs.to_i + stop.hash
  while now < stop
    burn(0.003) # three parts

    burn(0.001) # one part
  end
  padding
end

def in_first = burn(SECONDS / 20)
def in_second = burn(SECONDS / 20)

def fibers
  first = Fiber.new { loop { Fiber.yield in_first } }
  second = Fiber.new { loop { Fiber.yield in_second } }
  20.times { [first, second].each(&:resume) }
end

def descend(levels) = levels.zero? ? burn : descend(levels - 1)
def recursion = descend(2000)

def größe_計算_𠀀 = burn
def unicode = größe_計算_𠀀

def squeeze
  data = Random.new(1).bytes(200_000)
  stop = now + SECONDS
  Zlib::Deflate.deflate(data) while now < stop
end

def threads
  { "a name of more than fifteen bytes" => :burn, "без замка" => :squeeze }.map do |name, work|
    Thread.new do
      Thread.current.name = name
      send(work)
    end
  end.each(&:join)
end

def in_child = burn
def fork_ = Process.wait(fork { in_child })

def under_a = burn(SECONDS / 10)
def under_b = burn(SECONDS / 10)

# Each method is freed before the next is made, which may then take its address.
def churn
  20.times do |round|
    kind = "ab"[round % 2]
    eval("def made_#{kind} = under_#{kind}", nil, "made_#{kind}.rb")
    send("made_#{kind}")
    Object.remove_method("made_#{kind}")
    round == 10 ? GC.compact : GC.start
  end
end

# Prints how long it really took.
def nap
  began = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  sleep(0.3)
  puts Process.clock_gettime(Process::CLOCK_MONOTONIC) - began
end

def forever
  puts "ready"
  $stdout.flush
  burn(1000)
end

ARGV.each { |shape| send(%w[methods fork].include?(shape) ? "#{shape}_" : shape) }
