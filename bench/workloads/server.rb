# Usage: server.rb SOCKET. A thread for each connection answers "heavy" by building a large report.
require "json"
require "socket"

def report(count)
  rows = Array.new(count) do |id|
    { "id" => id, "name" => "customer #{id} " * 4, "note" => "n" * (100 + id * 7919 % 3000) }
  end
  JSON.parse(JSON.generate(rows)).sum { |row| row["note"].size }
end

trap("TERM") { exit!(0) }
listener = UNIXServer.new(ARGV[0])
loop do
  Thread.new(listener.accept) do |connection|
    connection.each_line(chomp: true) do |request|
      size = report(request == "heavy" ? 6000 : 3)
      GC.start if request == "heavy"
      connection.puts(size)
    end
  end
end
