from memshare.cli import main

main()
