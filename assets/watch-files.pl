# Notes which paths of a work tree may differ from git's index, and stays in the background to be asked.
# Perl, since every Debian image has it and it can reach inotify. Exits with a failure where it cannot watch.
#
# A line written to $GIT_DIR/watch.in is answered on watch.out, after that line's own text, with "same" (no event
# since the last question), "changed" or "lost". watch.paths then holds the paths, each ended by NUL.
use strict;

my ($MOST_PATHS, $IDLE_SECONDS) = (200, 3600);
# MODIFY, ATTRIB, CLOSE_WRITE, MOVED_FROM, MOVED_TO, CREATE, DELETE, DELETE_SELF, MOVE_SELF; ONLYDIR, DONT_FOLLOW
my ($EVENTS, $OVERFLOW) = (0xfce | 0x3000000, 0x4000);
my %CALLS = ("Linux x86_64\n" => [294, 254], "Linux aarch64\n" => [26, 27]);
my ($init, $add_watch) = @{ $CALLS{ `uname -sm` } or exit 1 };

sub listed {
  open my $git, '-|', qw(git ls-files -z), @_ or exit 1;
  my @paths = split /\0/, do { local $/; <$git> };
  close $git or exit 1;
  return @paths;
}

my $descriptor = syscall $init, 0;
open my $events, '<&=', $descriptor or exit 1;
my %tracked = ('' => 1);
for my $path (listed('--cached')) { $tracked{ substr $path, 0, pos $path } = 1 while $path =~ m{/}g }
my (%folders, %paths);
for my $folder (keys %tracked) {
  my $watch = syscall $add_watch, $descriptor, my $name = "./$folder", $EVENTS;
  # A folder that is gone is seen through its parent.
  $watch >= 0 ? ($folders{$watch} = $folder) : $! + 0 == 2 || $! + 0 == 20 || exit 1;
}

# A folder that is not tracked is never watched: its name stands for all that is in it.
my ($state, $is_written) = ('changed', 0);
sub note {
  (my $path = shift) =~ s{/$}{};
  return if $state eq 'lost' || $path eq '.git' || $path =~ m{(^|/)__pycache__$} && !$tracked{"$path/"};
  $is_written = 0 unless $paths{$path}++;
  $state = keys %paths > $MOST_PATHS ? 'lost' : 'changed';
}
note $_ for listed(qw(--modified --others --directory --exclude-standard));
exit 1 if $state eq 'lost';

open my $questions, '+<', "$ENV{GIT_DIR}/watch.in" or exit 1;
open my $answers, '+<', "$ENV{GIT_DIR}/watch.out" or exit 1;
defined(my $child = fork) or exit 1;
if ($child) {
  # The script that started this ends with its whole group.
  setpgrp $child, $child;
  open my $file, '>', "$ENV{GIT_DIR}/watch.pid" or exit 1;
  print $file "$child\n";
  exit 0;
}
chdir '/';

sub read_events {
  sysread $events, my $bytes, 65536 or exit;
  my @fields = unpack '(l L x4 L/a)*', $bytes;
  while (my ($watch, $mask, $name) = splice @fields, 0, 3) {
    $name =~ s/\0+$//;
    # These two decide about files that nothing has touched.
    if ($mask & $OVERFLOW || $name =~ /^\.git(ignore|attributes)$/) { $state = 'lost' }
    elsif ($name ne '') { note $folders{$watch} . $name }
    elsif ($folders{$watch} eq '' && $mask & 0xc00) { exit }
  }
}

sub answer {
  sysread $questions, my $question, 100 or exit;
  chomp $question;
  unless ($is_written++) {
    open my $file, '>', "$ENV{GIT_DIR}/watch.paths" or exit;
    print $file map { "$_\0" } sort keys %paths;
  }
  # What happens inside a folder that is not watched makes no event.
  $state = 'changed' if $state eq 'same' && grep { -d "$ENV{GIT_WORK_TREE}/$_" } keys %paths;
  syswrite $answers, "$question $state\n";
  exit if $state eq 'lost' || $question eq 'end';
  $state = 'same';
}

my $both = '';
vec($both, fileno $_, 1) = 1 for $events, $questions;
# Events first: all that a command did is queued before anyone can ask about it.
while (select(my $ready = $both, undef, undef, $IDLE_SECONDS) > 0) {
  my $pending = '';
  vec($pending, fileno $events, 1) = 1;
  my $batches = 0;
  read_events while $batches++ < 100 && select(my $more = $pending, undef, undef, 0) > 0;
  $state = 'lost' if $batches > 100;
  answer if vec $ready, fileno $questions, 1;
}
