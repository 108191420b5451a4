package main

var convolutionRows = []row{}
